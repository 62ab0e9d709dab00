// clsan: --checks all,floats
// buffer: float in[4] = i
// buffer: float out[20]
// buffer: ushort packed[4]
// run: spread(in, out, packed) global 4
#ifdef FIXED
#define EITHER(right, wrong) right
#else
#define EITHER(right, wrong) wrong
#endif
kernel void spread(global const float *in, global float *out, global half *packed) {
    int i = get_global_id(0);
    float x = in[i] + EITHER(1, 0);
    float ratio = x / x; // expect: float-exception
    out[i] = 2 * sqrt(ratio) + 1;
    float logarithm = log(x); // expect: float-exception
    out[4 + i] = logarithm - logarithm;
    out[8 + i] = sqrt(x - 1); // expect: float-exception
    out[12 + i] = x * EITHER(1, 2e38f) + 1; // expect: float-exception
    out[16 + i] = rsqrt(x); // expect: float-exception
    vstore_half(x * EITHER(1, 3e4f), i, packed); // expect: float-exception
}
