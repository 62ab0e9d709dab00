// mention: one too high
// buffer: int in[16] = 1
// buffer: int total[1]
// run: sum(in, 16, total) global 1
// always: total = 16
kernel void sum(global const int *in, int n, global int *total) {
    int sum = 0;
#ifdef FIXED
    for (int i = 0; i < n; i++)
#else
    for (int i = 0; i <= n; i++)
#endif
        sum += in[i]; // expect: out-of-bounds
    *total = sum;
}
