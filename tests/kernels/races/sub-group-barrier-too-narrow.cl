// options: -cl-std=CL3.0
// buffer: int out[64]
// run: reverse(out) global 64 local 64
// result: out = 63 - i
kernel void reverse(global int *out) {
    local int tile[64];
    int i = get_local_id(0);
    tile[i] = i; // expect: data-race
#ifdef FIXED
    work_group_barrier(CLK_LOCAL_MEM_FENCE);
#else
    sub_group_barrier(CLK_LOCAL_MEM_FENCE);
#endif
    out[i] = tile[63 - i];
}
