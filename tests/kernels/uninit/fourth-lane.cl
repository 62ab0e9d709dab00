// buffer: float out[1]
// run: measure(out, 1.0f) global 1
// result: out = 3
kernel void measure(global float *out, float x) {
    float4 direction;
    direction.xyz = x;
#ifdef FIXED
    direction.w = 0;
#endif
    *out = dot(direction, direction); // expect: uninitialized
}
