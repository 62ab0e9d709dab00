// buffer: int data[64] = 1
// run: sum(data) global 64 local 64
// result: data = {64}
kernel void sum(global int *data) {
    local int tile[64];
    int i = get_local_id(0);
    tile[i] = data[i];
    barrier(CLK_LOCAL_MEM_FENCE);
    for (int step = 32; step > 0; step /= 2) {
        if (i < step) tile[i] += tile[i + step]; // expect: data-race
#ifdef FIXED
        barrier(CLK_LOCAL_MEM_FENCE);
#endif
    }
    if (i == 0) data[0] = tile[0];
}
// device: sample
