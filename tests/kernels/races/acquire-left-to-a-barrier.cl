// A barrier with work-group scope does not turn a relaxed load into an acquire from another group.
// options: -cl-std=CL3.0
// buffer: int message[1] = 0
// buffer: int ready[1] = 0
// buffer: int received[1] = 0
// run: pass(message, ready, received) global 128 local 64
// result: received = 42
#ifdef FIXED
#define ORDER memory_order_acquire
#define FLAGS (CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE)
#else
#define ORDER memory_order_relaxed
#define FLAGS CLK_LOCAL_MEM_FENCE
#endif

kernel void pass(global int *message, global atomic_int *ready, global int *received) {
    local int is_ready;
    if (get_global_id(0) == 0) {
        *message = 42; // expect: data-race
        atomic_store_explicit(ready, 1, memory_order_release, memory_scope_device);
    }
    if (get_local_id(0) == 0) is_ready = atomic_load_explicit(ready, ORDER, memory_scope_device);
    barrier(FLAGS);
    if (get_global_id(0) == 100 && is_ready) *received = *message; // expect: data-race
}
