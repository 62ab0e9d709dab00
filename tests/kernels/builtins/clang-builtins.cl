// buffer: uint out[16]
// run: compute(out, 0x80000013u, -2.5f) global 1
// result: out = {0x13000080, 0xC8000001, 0x138, 0x38000001, 4, 0, 1, 0x26, 0, 1, 0x7FFFFFED, 0, 1, 3, 6, 10}
kernel void compute(global uint *out, uint x, float f) {
    uint doubled;
    int product;
    out[0] = __builtin_bswap32(x);
    out[1] = __builtin_bitreverse32(x);
    out[2] = __builtin_rotateleft32(x, 4);
    out[3] = __builtin_rotateright32(x, 36);
    out[4] = __builtin_popcount(x);
    out[5] = __builtin_clz(x);
    out[6] = __builtin_add_overflow(x, x, &doubled);
    out[7] = doubled;
    out[8] = __builtin_mul_overflow((int)x, -1, &product);
    out[9] = __builtin_mul_overflow((int)x, 2, &product);
    out[10] = __builtin_expect(__builtin_abs(x), 0);
    out[11] = __builtin_isnan(f);
    out[12] = __builtin_isnormal(f);
    out[13] = __builtin_roundf(__builtin_fabsf(f));
    out[14] = __builtin_powif(f, 2);
    out[15] = __builtin_reduce_xor((int4)(1, 2, 8, 1)) + __builtin_erff(0 * f);
}
