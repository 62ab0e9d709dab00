// buffer: int out[4]
// run: share(out, 3) global 4
kernel void share(global int *out, int n) {
    int parts[4];
#ifdef FIXED
    n = 4;
#endif
    for (int i = 0; i < n; i++) parts[i] = i + 1;
    out[get_global_id(0)] = 12 / parts[get_global_id(0)]; // expect: uninitialized
}
