// mention: mem_fence
// buffer: int partial[4]
// buffer: int done[1] = 0
// buffer: int total[1]
// run: sum(partial, done, total) global 4 local 1
// result: total = 6
kernel void sum(global int *partial, global int *done, global int *total) {
    partial[get_group_id(0)] = get_group_id(0); // expect: data-race
#ifdef FIXED
    mem_fence(CLK_GLOBAL_MEM_FENCE);
#endif
    if (atomic_inc(done) == get_num_groups(0) - 1) *total = partial[0] + partial[1] + partial[2] + partial[3];
}
