// mention: an atomic protects only against other atomics
// buffer: int out[1]
// run: count(out) global 8 local 8
// result: out = 8
kernel void count(global int *out) {
    local int counter;
    if (get_local_id(0) == 0) counter = 0; // expect: data-race
#ifdef FIXED
    barrier(CLK_LOCAL_MEM_FENCE);
#endif
    atomic_inc(&counter);
    barrier(CLK_LOCAL_MEM_FENCE);
    if (get_local_id(0) == 0) *out = counter;
}
