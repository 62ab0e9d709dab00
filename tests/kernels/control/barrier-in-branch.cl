// buffer: int data[8] = i
// run: swap(data) global 8 local 8
kernel void swap(global int *data) {
    local int tile[8];
    int i = get_local_id(0);
    tile[i] = data[i];
#ifdef FIXED
    barrier(CLK_LOCAL_MEM_FENCE);
    data[i] = tile[i < 4 ? i + 4 : i - 4];
#else
    if (i < 4) {
        barrier(CLK_LOCAL_MEM_FENCE); // expect: barrier-divergence
        data[i] = tile[i + 4];
    } else {
        barrier(CLK_LOCAL_MEM_FENCE); // expect: barrier-divergence
        data[i] = tile[i - 4];
    }
#endif
}
// device: sample
