// The zeros that a bad read gives never end this search, so the launch is stopped.
// mention: no end to these accesses
// buffer: int keys[8] = i
// buffer: int position[1]
// run: find(keys, 8, 42, position) global 1
kernel void find(global const int *keys, int n, int wanted, global int *position) {
    int i = 0;
#ifdef FIXED
    while (i < n && keys[i] != wanted) i++;
#else
    while (keys[i] != wanted) i++; // expect: out-of-bounds
#endif
    *position = i;
}
