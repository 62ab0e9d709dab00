// clsan: --imitate nvidia
// mention: until all have left it
// buffer: int lock[1] = 0
// buffer: int total[1] = 0
// run: add(lock, total) global 32 local 32
// result: total = 32
kernel void add(global int *lock, global int *total) {
#ifdef FIXED
    for (bool is_done = false; !is_done;)
        if (atomic_cmpxchg(lock, 0, 1) == 0) {
            *total += 1;
            mem_fence(CLK_GLOBAL_MEM_FENCE);
            atomic_xchg(lock, 0);
            is_done = true;
        }
#else
    while (atomic_cmpxchg(lock, 0, 1) != 0) {} // expect: hang
    *total += 1;
    mem_fence(CLK_GLOBAL_MEM_FENCE);
    atomic_xchg(lock, 0);
#endif
}
// deoptimises: speculative code does not run in lockstep
// device: never, it imitates a device
