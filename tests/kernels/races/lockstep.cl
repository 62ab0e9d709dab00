// mention: lockstep
// options: -cl-std=CL3.0
// buffer: int data[32] = 1
// run: sum(data) global 32 local 32
// result: data = {32}
kernel void sum(global int *data) {
    volatile local int tile[32];
    int i = get_local_id(0);
    tile[i] = data[i];
    barrier(CLK_LOCAL_MEM_FENCE);
    for (int step = 16; step > 0; step /= 2) {
        if (i < step) tile[i] += tile[i + step]; // expect: data-race
#ifdef FIXED
        barrier(CLK_LOCAL_MEM_FENCE);
#endif
    }
    if (i == 0) data[0] = tile[0];
}
// device: sample
