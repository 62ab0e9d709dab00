// mention: rounded up to whole groups
// buffer: float y[100] = 1
// run: scale(y, 100) global 128 local 32
// result: y = 2
kernel void scale(global float *y, uint n) {
    size_t i = get_global_id(0);
#ifdef FIXED
    if (i >= n) return;
#endif
    y[i] *= 2; // expect: out-of-bounds
}
