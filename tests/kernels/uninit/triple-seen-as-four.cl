// mention: no fourth value
// buffer: float out[1]
// run: measure(out, 1.0f) global 1
// result: out = 3
kernel void measure(global float *out, float x) {
    float3 triple = x;
#ifdef FIXED
    float4 direction = (float4)(triple, 0);
#else
    float4 direction = as_float4(triple);
#endif
    *out = dot(direction, direction); // expect: uninitialized
}
