// mention: float4
// buffer: float values[64] = 1
#ifdef FIXED
// run: twice(values) global 16
#else
// run: twice(values) global 64
#endif
// always: values = 2
kernel void twice(global float4 *values) {
    values[get_global_id(0)] *= 2; // expect: out-of-bounds
}
