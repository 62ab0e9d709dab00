// buffer: int in[6] = 1
// buffer: int total[1]
// run: sum(in, 6, total, local(32)) global 8 local 8
// result: total = 6
kernel void sum(global const int *in, int n, global int *total, local int *tile) {
    int i = get_local_id(0);
    if (i < n) tile[i] = in[i];
#ifdef FIXED
    else tile[i] = 0;
#endif
    for (int step = 4; step > 0; step /= 2) {
        barrier(CLK_LOCAL_MEM_FENCE);
        if (i < step) tile[i] += tile[i + step];
    }
    if (i == 0) *total = tile[0]; // expect: uninitialized
}
