// buffer: int message[2] = 0
// buffer: int flag[1] = 0
// run: pass(message, flag) global 2 local 1
kernel void pass(global int *message, volatile global int *flag) {
    if (get_group_id(0) == 0) {
        message[0] = 42;
        mem_fence(CLK_GLOBAL_MEM_FENCE);
#ifdef FIXED
        atomic_xchg(flag, 1);
    } else if (atomic_or(flag, 0)) {
#else
        *flag = 1; // expect: data-race
    } else if (*flag) {
#endif
        message[1] = message[0];
    }
}
