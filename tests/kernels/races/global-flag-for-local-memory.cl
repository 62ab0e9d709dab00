// mention: add CLK_LOCAL_MEM_FENCE
// buffer: int out[8]
// run: reverse(out) global 8 local 8
// result: out = 7 - i
kernel void reverse(global int *out) {
    local int tile[8];
    int i = get_local_id(0);
    tile[i] = i;
#ifdef FIXED
    barrier(CLK_LOCAL_MEM_FENCE);
#else
    barrier(CLK_GLOBAL_MEM_FENCE);
#endif
    out[i] = tile[7 - i]; // expect: data-race
}
