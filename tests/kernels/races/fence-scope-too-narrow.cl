// The acquire fence has the scope of its own group, and the writer is in another.
// options: -cl-std=CL3.0
// buffer: int message[1] = 0
// buffer: int ready[1] = 0
// buffer: int received[1] = 0
// run: pass(message, ready, received) global 2 local 1
// result: received = 42
#ifdef FIXED
#define SCOPE memory_scope_device
#else
#define SCOPE memory_scope_work_group
#endif

kernel void pass(global int *message, global atomic_int *ready, global int *received) {
    if (get_global_id(0) == 0) {
        *message = 42; // expect: data-race
        atomic_store_explicit(ready, 1, memory_order_release, memory_scope_device);
    }
    if (get_global_id(0) == 1 && atomic_load_explicit(ready, memory_order_relaxed, memory_scope_device)) {
        atomic_work_item_fence(CLK_GLOBAL_MEM_FENCE, memory_order_acquire, SCOPE);
        *received = *message; // expect: data-race
    }
}
