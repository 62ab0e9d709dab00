// buffer: int in[256] = i
// buffer: int partial[8]
// buffer: int done[1] = 0
// buffer: int total[1]
// run: sum(in, partial, done, total) global 256 local 32
// run: sum(in, partial, done, total) global 256 local 32
// result: total = 32640
int group_sum(local int *tile, int own) {
    int i = get_local_id(0);
    tile[i] = own;
    for (int step = 16; step > 0; step /= 2) {
        barrier(CLK_LOCAL_MEM_FENCE);
        if (i < step) tile[i] += tile[i + step];
    }
    return tile[i];
}

kernel void sum(global const int *in, volatile global int *partial, global int *done, global int *total) {
    local int tile[32], is_last;
    int i = get_local_id(0), sum = group_sum(tile, in[get_global_id(0)]);
    if (i == 0) {
        partial[get_group_id(0)] = sum;
        mem_fence(CLK_GLOBAL_MEM_FENCE);
        is_last = atomic_inc(done) == get_num_groups(0) - 1;
    }
    barrier(CLK_LOCAL_MEM_FENCE);
    if (!is_last) return;
    sum = group_sum(tile, i < get_num_groups(0) ? partial[i] : 0);
    if (i == 0) *total = sum, *done = 0;
}
