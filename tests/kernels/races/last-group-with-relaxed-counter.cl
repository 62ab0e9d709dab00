// mention: memory_order_acq_rel
// options: -cl-std=CL3.0
// buffer: int partial[4]
// buffer: int done[1] = 0
// buffer: int total[1]
// run: sum(partial, done, total) global 16 local 4
// result: total = 6
#ifdef FIXED
#define ORDER memory_order_acq_rel
#else
#define ORDER memory_order_relaxed
#endif
kernel void sum(global int *partial, global atomic_int *done, global int *total) {
    local int is_last;
    if (get_local_id(0) == 3) partial[get_group_id(0)] = get_group_id(0); // expect: data-race
    barrier(CLK_GLOBAL_MEM_FENCE);
    if (get_local_id(0) == 0) is_last = atomic_fetch_add_explicit(done, 1, ORDER) == 3;
    barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);
    if (is_last && get_local_id(0) == 1) *total = partial[0] + partial[1] + partial[2] + partial[3];
}
