// options: -cl-std=CL3.0
// buffer: float singles[3] = 0
// buffer: double total[1] = 0
// run: gather(singles, total) global 16 local 8
// result: singles = {60, -15, 7}
// result: total = -4
kernel void gather(global atomic_float *singles, global atomic_double *total) {
    local atomic_float largest;
    float x = get_global_id(0);
    if (get_local_id(0) == 0) atomic_init(&largest, 0);
    barrier(CLK_LOCAL_MEM_FENCE);
    atomic_fetch_add(singles, x / 2);
    atomic_fetch_min_explicit(singles + 1, -x, memory_order_relaxed);
    atomic_fetch_sub(total, 0.25);
    atomic_fetch_max(&largest, (float)get_local_id(0));
    barrier(CLK_LOCAL_MEM_FENCE);
    atomic_store(singles + 2, atomic_load(&largest));
}
