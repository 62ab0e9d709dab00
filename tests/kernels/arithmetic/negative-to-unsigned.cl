// buffer: uint out[4]
// run: truncate(out, -1.5f) global 1
kernel void truncate(global uint4 *out, float x) {
#ifdef FIXED
    *out = convert_uint4_sat((float4)(1, 2, x, 4));
#else
    *out = convert_uint4((float4)(1, 2, x, 4)); // expect: undefined-arithmetic
#endif
}
