// buffer: float out[4]
// run: blend(out, 2) global 1
// result: out = 2
kernel void blend(global float4 *out, int n) {
#ifdef FIXED
    float4 color = 0;
#else
    float4 color;
#endif
    for (int i = 0; i < n; i++) color += 1;
    *out = color; // expect: uninitialized
}
