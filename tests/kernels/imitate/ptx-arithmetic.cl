// PTX's instructions on integers, bits and floats give what the same steps in OpenCL C give.
// clsan: --imitate nvidia
// device: never, a real device imitates no other
// buffer: uint in[256] = i < 32 ? (i & 1 ? ~0u : 0u) >> (i & 30) : (cl_uint)i * 2654435761u
// buffer: int wrong[64]
// run: compare(in, wrong) global 64 local 64
// result: wrong = 0
#define CHECK(code, expected) \
    asm(code : "=r"(r) : "r"(a), "r"(b), "r"(c), "r"(n)); \
    if (r != (uint)(expected)) line = __LINE__

uint permuted(uint a, uint b, uint selectors) {
    uint r = 0;
    for (int i = 0; i < 4; i++) {
        uint s = selectors >> 4 * i;
        uchar byte = upsample(b, a) >> 8 * (s & 7);
        r |= (uint)(uchar)(s & 8 ? (char)byte >> 7 : byte) << 8 * i;
    }
    return r;
}

kernel void compare(global const uint *in, global int *wrong) {
    int i = get_global_id(0), line = 0;
    uint a = in[i], b = in[i + 64], c = in[i + 128], n = i % 40, r;
    CHECK("prmt.b32 %0, %1, %2, %3;", permuted(a, b, c));
    CHECK("prmt.b32 %0, %1, 0, 0x0123;", as_uint(as_uchar4(a).wzyx));
    CHECK("prmt.b32.f4e %0, %1, %2, %4;", upsample(b, a) >> 8 * (n & 3));
    CHECK("lop3.b32 %0, %1, %2, %3, 0xE8;", (a & b) | (a & c) | (b & c));
    CHECK("lop3.b32 %0, %1, %2, %3, 0xCA;", bitselect(c, b, a));
    CHECK("lop3.b32 %0, %1, %2, %3, 0x5A;", a ^ c);
    CHECK("bfe.u32 %0, %1, %4, 8;", (ulong)a >> n & 0xff);
    CHECK("bfe.s32 %0, %1, %4, 8;", (char)((long)(int)a >> n));
    CHECK("bfe.s32 %0, %1, 4, 0;", 0);
    CHECK("bfi.b32 %0, %1, %2, %4, 4;", (b & ~(15ul << n)) | (a & 15ul) << n);
    CHECK("shf.l.wrap.b32 %0, %1, %1, %4;", rotate(a, n));
    CHECK("shf.r.clamp.b32 %0, %1, %2, %4;", upsample(b, a) >> min(n, 32u));
    CHECK("shl.b32 %0, %1, %4;", (ulong)a << n);
    CHECK("shr.s32 %0, %1, %4;", (long)(int)a >> n);
    CHECK("bfind.u32 %0, %1;", 31 - clz(a));
    CHECK("{ .reg .b32 t; brev.b32 t, %1; clz.b32 %0, t; }", popcount((a & -a) - 1));
    CHECK("mul.hi.s32 %0, %1, %2;", mul_hi((int)a, (int)b));
    CHECK("mad.lo.u32 %0, %1, %2, %3;", a * b + c);
    CHECK("mul24.hi.u32 %0, %1, %2;", (a & 0xfffffful) * (b & 0xffffff) >> 16);
    CHECK("sad.u32 %0, %1, %2, %3;", abs_diff(a, b) + c);
    CHECK("add.sat.s32 %0, %1, %2;", add_sat((int)a, (int)b));
    CHECK("dp4a.u32.s32 %0, %1, 0xff000001, %3;", c + (a & 255) - (a >> 24));
    CHECK("{ .reg .pred p; setp.lt.s32 p, %1, %2; selp.b32 %0, %1, %2, p; }", min((int)a, (int)b));
    CHECK("{ .reg .pred p; setp.hi.u32 p, %1, %2; mov.u32 %0, %1; @!p mov.u32 %0, %2; }", max(a, b));
    CHECK("{ .reg .b16 h<2>; mov.b32 {h0, h1}, %1; mov.b32 %0, {h1, h0}; }", rotate(a, 16u));
    CHECK("{ .reg .b64 w; .reg .b32 t; mul.wide.u32 w, %1, %2; mov.b64 {t, %0}, w; }", mul_hi(a, b));
    CHECK("cvt.s32.s8 %0, %1;", (char)a);
    CHECK("{ .reg .f32 f; cvt.rn.f32.u32 f, %4; mul.f32 f, f, 0f3F000000; cvt.rni.s32.f32 %0, f; }", rint(n * 0.5f));

    // The carry passes from one statement to the next.
    uint low = a, high;
    asm volatile("mad.lo.cc.u32 %0, %0, %1, %2;" : "+r"(low) : "r"(b), "r"(c));
    do { asm volatile("madc.hi.u32 %0, %1, %2, 0;" : "=r"(high) : "r"(a), "r"(b)); } while (0);
    if (upsample(high, low) != (ulong)a * b + c) line = __LINE__;
    asm("sub.cc.u32 %0, %2, %3; subc.u32 %1, %3, %4;" : "=&r"(low), "=r"(high) : "r"(a), "r"(b), "r"(c));
    if (upsample(high, low) != upsample(b, a) - upsample(c, b)) line = __LINE__;
    ulong whole;
    asm("mov.b64 %0, {%1, %2};" : "=l"(whole) : "r"(a), "r"(b));
    if (whole != upsample(b, a)) line = __LINE__;

    float f;
    asm("rsqrt.approx.ftz.f32 %0, %1;" : "=f"(f) : "f"(16.0f));
    double d;
    asm("rcp.rn.f64 %0, %1;" : "=d"(d) : "d"(8.0));
    if (f != 0.25f || d != 0.125) line = __LINE__;
    // A guard splits the block that the conditional operator takes its value from.
    r = i & 1 ? ({ asm("{ .reg .pred p; setp.eq.u32 p, %1, 1; @p add.u32 %0, %0, 1; }" : "+r"(n) : "r"(i)); n; }) : n;
    wrong[i] = r != i % 40 + (i == 1) ? __LINE__ : line;
}
