// mention: local memory is not cleared
// buffer: int bins[4] = 0
// run: count(bins) global 16 local 8
// result: bins = 4
kernel void count(global int *bins) {
    local int own[4];
    int i = get_local_id(0);
#ifdef FIXED
    if (i < 4) own[i] = 0;
#endif
    barrier(CLK_LOCAL_MEM_FENCE);
    atomic_inc(own + i % 4);
    barrier(CLK_LOCAL_MEM_FENCE);
    if (i < 4) atomic_add(bins + i, own[i]); // expect: uninitialized
}
