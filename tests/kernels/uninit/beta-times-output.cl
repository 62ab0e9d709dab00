// Zero times whatever the output held may be NaN.
// buffer: float y[4]
// run: scale(y, 0.0f) global 4
// result: y = 1
kernel void scale(global float *y, float beta) {
    int i = get_global_id(0);
#ifdef FIXED
    y[i] = beta == 0 ? 1 : 1 + beta * y[i];
#else
    y[i] = 1 + beta * y[i]; // expect: uninitialized
#endif
}
