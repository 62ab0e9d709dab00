// options: -cl-std=CL3.0
// buffer: int lock[1] = 0
// buffer: int total[1] = 0
// run: add(lock, total) global 4 local 1
// result: total = 4
#ifdef FIXED
#define FLAGS CLK_GLOBAL_MEM_FENCE
#else
#define FLAGS CLK_LOCAL_MEM_FENCE
#endif
kernel void add(global atomic_int *lock, global int *total) {
    while (atomic_exchange_explicit(lock, 1, memory_order_acquire)) {}
    *total += 1; // expect: data-race
    atomic_work_item_fence(FLAGS, memory_order_release, memory_scope_device);
    atomic_store_explicit(lock, 0, memory_order_relaxed);
}
