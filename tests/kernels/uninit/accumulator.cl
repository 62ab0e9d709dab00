// buffer: float in[4] = 1
// buffer: float total[1]
// run: sum(in, 4, total) global 1
// result: total = 4
kernel void sum(global const float *in, int n, global float *total) {
#ifdef FIXED
    float sum = 0;
#else
    float sum;
#endif
    for (int i = 0; i < n; i++) sum += in[i];
    *total = sum; // expect: uninitialized
}
