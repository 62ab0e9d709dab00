// clsan: --strict
// buffer: int out[64]
// run: stage(out) global 16 local 16
// result: out = 15 - i / 4
kernel void stage(global int4 *out) {
#ifdef FIXED
    local uchar scratch[256] __attribute__((aligned(16)));
#else
    local uchar scratch[256];
#endif
    local int4 *vectors = (local int4 *)scratch;
    int me = get_local_id(0);
    vectors[me] = me; // expect: portability
    barrier(CLK_LOCAL_MEM_FENCE);
    out[me] = vectors[15 - me];
}
