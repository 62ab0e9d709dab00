// The second group's store cuts the flag off from the first group's release. An update would not.
// options: -cl-std=CL3.0
// buffer: int message[1] = 0
// buffer: int ready[1] = 0
// buffer: int received[1] = 0
// run: pass(message, ready, received) global 3 local 1
// result: received = 42
kernel void pass(global int *message, global atomic_int *ready, global int *received) {
    if (get_global_id(0) == 0) {
        *message = 42; // expect: data-race
        atomic_store_explicit(ready, 1, memory_order_release, memory_scope_device);
    }
    if (get_global_id(0) == 1 && atomic_load_explicit(ready, memory_order_relaxed, memory_scope_device)) {
#ifdef FIXED
        atomic_fetch_add_explicit(ready, 1, memory_order_relaxed, memory_scope_device);
#else
        atomic_store_explicit(ready, 2, memory_order_relaxed, memory_scope_device);
#endif
    }
    if (get_global_id(0) == 2 && atomic_load_explicit(ready, memory_order_acquire, memory_scope_device) == 2)
        *received = *message; // expect: data-race
}
