// mention: atomic
// buffer: int values[16] = i
// buffer: int largest[1] = -1
// run: find(values, largest) global 16 local 4
// result: largest = 15
kernel void find(global const int *values, global int *largest) {
    int value = values[get_global_id(0)];
#ifdef FIXED
    atomic_max(largest, value);
#else
    if (value > *largest)
        *largest = value; // expect: data-race
#endif
}
