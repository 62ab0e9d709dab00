// options: -cl-std=CL3.0
// buffer: int locks[2] = 0
// buffer: int totals[2] = 0
// run: add(locks, locks, totals) global 64 local 8
// result: totals = 64
kernel void add(global int *old, global atomic_flag *new, global int *totals) {
    for (bool done = false; !done;) {
        if (atomic_cmpxchg(old, 0, 1) == 0) {
            totals[0]++;
            mem_fence(CLK_GLOBAL_MEM_FENCE);
            atomic_xchg(old, 0);
            done = true;
        }
    }
    for (bool done = false; !done;) {
        if (!atomic_flag_test_and_set_explicit(new + 1, memory_order_acquire)) {
            totals[1]++;
            atomic_flag_clear_explicit(new + 1, memory_order_release);
            done = true;
        }
    }
}
// deoptimises: vector code would reorder the atomics of several work-items
