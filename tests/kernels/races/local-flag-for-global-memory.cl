// A release and an acquire order only the memory that their atomic is in.
// options: -cl-std=CL3.0
// buffer: int message[1] = 0
// buffer: int ready[1] = 0
// buffer: int received[1] = 0
// run: pass(message, ready, received) global 64 local 64
// result: received = 42
kernel void pass(global int *message, global atomic_int *global_ready, global int *received) {
    local atomic_int local_ready;
    if (get_local_id(0) == 0) atomic_init(&local_ready, 0);
    barrier(CLK_LOCAL_MEM_FENCE);
#ifdef FIXED
    global atomic_int *ready = global_ready;
#else
    local atomic_int *ready = &local_ready;
#endif
    if (get_local_id(0) == 0) {
        *message = 42; // expect: data-race
        atomic_store_explicit(ready, 1, memory_order_release, memory_scope_work_group);
    }
    if (get_local_id(0) == 40 && atomic_load_explicit(ready, memory_order_acquire, memory_scope_work_group))
        *received = *message; // expect: data-race
}
// deoptimises: speculative code does not follow atomics that order the work-items of one group
