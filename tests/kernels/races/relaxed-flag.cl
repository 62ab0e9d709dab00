// options: -cl-std=CL3.0
// buffer: int message[2] = 0
// buffer: int flag[1] = 0
// run: pass(message, flag) global 2 local 1
#ifdef FIXED
#define PUBLISH memory_order_release
#else
#define PUBLISH memory_order_relaxed
#endif

kernel void pass(global int *message, global atomic_int *flag) {
    if (get_group_id(0) == 0) {
        message[0] = 42;
        atomic_store_explicit(flag, 1, PUBLISH);
    } else if (atomic_load_explicit(flag, memory_order_acquire)) {
        message[1] = message[0]; // expect: data-race
    }
}
