// The NaN follows from the unwritten value, and is no finding of its own.
// clsan: --checks all,floats
// buffer: float out[1]
// run: mean(out) global 1
kernel void mean(global float *out) {
    float count;
#ifdef FIXED
    count = 2;
#endif
    *out = count / count; // expect: uninitialized
}
