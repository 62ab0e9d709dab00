// AMD's media operations, builtins and instructions give what the same steps in OpenCL C give.
// clsan: --imitate amd
// device: never, a real device imitates no other
// buffer: uint in[256] = i < 32 ? (i & 1 ? ~0u : 0u) >> (i & 30) : (cl_uint)i * 2654435761u
// buffer: int wrong[64]
// run: compare(in, wrong) global 64 local 64
// result: wrong = 0
#pragma OPENCL EXTENSION cl_amd_media_ops : enable
#pragma OPENCL EXTENSION cl_amd_media_ops2 : enable
#define CHECK(actual, expected) if ((actual) != (expected)) line = __LINE__

uint sum(uchar4 v) { return v.x + v.y + v.z + v.w; }

kernel void compare(global const uint *in, global int *wrong) {
    int i = get_global_id(0), line = 0;
    uint a = in[i], b = in[i + 64], c = in[i + 128], n = i % 40, r, s;
    uchar4 x = as_uchar4(a), y = as_uchar4(b);
    CHECK(amd_bitalign(a, b, n), (uint)(upsample(a, b) >> n % 32));
    CHECK(amd_bytealign((uint2)(0, a), (uint2)b, (uint2)n).y, (uint)(upsample(a, b) >> n % 4 * 8));
    CHECK(amd_lerp(a, b, 0x01010101u), as_uint(rhadd(x, y)));
    CHECK(amd_sad(a, b, c), c + sum(abs_diff(x, y)));
    CHECK(amd_sadhi(a, b, c), c + (sum(abs_diff(x, y)) << 16));
    CHECK(amd_sad4((uint4)a, (uint4)b, c), c + 4 * sum(abs_diff(x, y)));
    CHECK(amd_msad(b, a, c), c + sum(x == (uchar4)0 ? (uchar4)0 : abs_diff(x, y)));
    CHECK(amd_sadd(a, b, c), c + abs_diff(a, b));
    CHECK(amd_qsad(upsample(a, b), c, 1ul << 48) >> 48, amd_sad(a << 8 | b >> 24, c, 1u));
    CHECK(amd_pack((float4)(amd_unpack0(a), amd_unpack1(a), amd_unpack2(a), amd_unpack3(a))), a);
    CHECK(amd_bfe(a, n, 8u), a >> n % 32 & 255);
    CHECK(amd_bfe((int)a, n, 8u), (char)((int)a >> n % 32));
    CHECK(amd_bfm(n, 3u), ((1u << n % 32) - 1) << 3);
    CHECK(amd_median3(a, b, c), a ^ b ^ c ^ amd_min3(a, b, c) ^ amd_max3(a, b, c));
    CHECK(amd_min3((int)a, (int)b, 0), min(min((int)a, (int)b), 0));
    CHECK(popcnt(a), popcount(a));
    CHECK(__builtin_amdgcn_perm(a, b, 0x0d0c0400), 0xff000000 | x.x << 8 | y.x);
    CHECK(__builtin_amdgcn_perm(a, b, 0x0c0c0b08), (x.w > 127 ? 0xff00 : 0) | (y.y > 127 ? 0xff : 0));
    CHECK(__builtin_amdgcn_udot4(a, 0x01010101, c, false), c + sum(x));
    CHECK(__builtin_amdgcn_rsqf(16), 0.25f);
    __asm__ __volatile__("V_ADD3_U32 %0, %1, %2, %3;" : "=v"(r) : "v"(a), "v"(b), "v"(c));
    CHECK(r, a + b + c);
    __asm__("v_add_co_u32 %0, vcc, %2, %3\n v_addc_co_u32 %1, vcc, %3, %4, vcc"
            : "=&v"(r), "=v"(s) : "v"(a), "v"(b), "v"(c) : "vcc");
    CHECK(upsample(s, r), upsample(b, a) + upsample(c, b));
    wrong[i] = line;
}
