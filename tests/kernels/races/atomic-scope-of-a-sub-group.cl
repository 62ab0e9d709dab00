// mention: memory_scope_work_group
// options: -cl-std=CL3.0
// buffer: int totals[2]
// run: count(totals) global 128 local 64
// result: totals = 64
// mention: covers only one sub-group
#ifdef FIXED
#define SCOPE memory_scope_work_group
#else
#define SCOPE memory_scope_sub_group
#endif
kernel void count(global int *totals) {
    local atomic_int total;
    if (get_local_id(0) == 0) atomic_init(&total, 0);
    barrier(CLK_LOCAL_MEM_FENCE);
    atomic_fetch_add_explicit(&total, 1, memory_order_relaxed, SCOPE); // expect: data-race
    barrier(CLK_LOCAL_MEM_FENCE);
    if (get_local_id(0) == 0) totals[get_group_id(0)] = atomic_load_explicit(&total, memory_order_relaxed);
}
