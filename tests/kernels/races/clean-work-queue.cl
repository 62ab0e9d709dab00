// Groups stay and fetch jobs until none is left.
// buffer: int taken[1] = 0
// buffer: int out[160]
// run: work(taken, out, 10) global 48 local 16
// result: out = i / 16
kernel void work(global int *taken, global int *out, int jobs) {
    local int job;
    for (;;) {
        if (get_local_id(0) == 0) job = atomic_inc(taken);
        barrier(CLK_LOCAL_MEM_FENCE);
        int own = job;
        barrier(CLK_LOCAL_MEM_FENCE);
        if (own >= jobs) return;
        out[16 * own + get_local_id(0)] = own;
    }
}
