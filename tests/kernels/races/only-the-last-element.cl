// One pair among thousands, in groups far apart.
// buffer: int out[4096] = 0
// run: scatter(out) global 4096 local 64
kernel void scatter(global int *out) {
    int i = get_global_id(0);
#ifdef FIXED
    out[i % 4096] = i;
#else
    out[i % 4095] = i; // expect: data-race
#endif
}
