// buffer: int out[64]
// run: swap(out) global 64 local 32
// result: out = (i % 32) ^ 1
kernel void swap(global int *out) {
    local int tile[32];
    int me = get_local_id(0);
    tile[me] = me;
#ifdef FIXED
    int flags = out ? CLK_LOCAL_MEM_FENCE : CLK_GLOBAL_MEM_FENCE;
#else
    int flags = me > 0 ? CLK_LOCAL_MEM_FENCE : CLK_GLOBAL_MEM_FENCE;
#endif
    barrier(flags); // expect: barrier-divergence
    out[get_global_id(0)] = tile[me ^ 1];
}
