// `mem_fence` has work-group scope. Only the atomics of OpenCL 1.x are taken to widen it.
// options: -cl-std=CL3.0
// buffer: int message[1] = 0
// buffer: int ready[1] = 0
// buffer: int received[1] = 0
// run: pass(message, ready, received) global 2 local 1
// result: received = 42
kernel void pass(global int *message, global atomic_int *ready, global int *received) {
    if (get_global_id(0) == 0) {
        *message = 42; // expect: data-race
#ifdef FIXED
        atomic_work_item_fence(CLK_GLOBAL_MEM_FENCE, memory_order_release, memory_scope_device);
#else
        mem_fence(CLK_GLOBAL_MEM_FENCE);
#endif
        atomic_store_explicit(ready, 1, memory_order_relaxed);
    } else if (atomic_load_explicit(ready, memory_order_acquire)) {
        *received = *message; // expect: data-race
    }
}
