// mention: memory_scope_device
// options: -cl-std=CL3.0
// buffer: int total[1] = 0
// run: count(total) global 8 local 4
// result: total = 8
kernel void count(global atomic_int *total) {
#ifdef FIXED
    atomic_fetch_add_explicit(total, 1, memory_order_relaxed, memory_scope_device);
#else
    atomic_fetch_add_explicit(total, 1, memory_order_relaxed, memory_scope_work_group); // expect: data-race
#endif
}
