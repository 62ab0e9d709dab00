// buffer: int out[4] = 0
// run: hand_over(out) global 4 local 4
kernel void hand_over(global int *out) {
    volatile local int ready;
    if (get_local_id(0) == 0) ready = 0;
    barrier(CLK_LOCAL_MEM_FENCE);
    if (get_local_id(0) == 3) atomic_xchg(&ready, 1);
#ifdef FIXED
    barrier(CLK_LOCAL_MEM_FENCE);
#endif
    while (!atomic_or(&ready, 0)) {} // expect: hang
    out[get_local_id(0)] = 1;
}
