// options: -cl-std=CL3.0 -w
// buffer: int word[1] = 0
// run: exercise(word) global 1
// result: word = 5
#ifdef FIXED
#define EITHER(wrong, right) right
#else
#define EITHER(wrong, right) wrong
#endif
kernel void exercise(global atomic_int *word) {
    // expect next: portability
    atomic_store_explicit(word, 1, EITHER(memory_order_acq_rel, memory_order_release));
    // expect next: portability
    int seen = atomic_load_explicit(word, EITHER(memory_order_release, memory_order_acquire));
    memory_order on_failure = EITHER(memory_order_acq_rel, memory_order_acquire);
    // expect next: portability
    atomic_compare_exchange_strong_explicit(word, &seen, 3, memory_order_acq_rel, on_failure);
    // expect next: portability
    atomic_fetch_add_explicit(word, 1, EITHER(memory_scope_work_group, memory_order_relaxed));
    // expect next: portability
    atomic_fetch_add_explicit(word, 1, memory_order_relaxed, EITHER(memory_scope_work_item, memory_scope_device));
}
