// options: -cl-std=CL3.0
// buffer: long wide[4] = {0, 0, -1, 100}
// buffer: double real[2] = 0
// buffer: uint out[2]
// run: exercise(wide, real, out) global 8 local 8
// result: wide = {-8, 255, -256, -7}
// result: real = {2.5, 8}
// result: out = {28, 7}
kernel void exercise(global atomic_long *wide, global atomic_double *real, global uint *out) {
    local atomic_uint sum, largest;
    local atomic_size_t count;
    long i = get_local_id(0);
    if (i == 0) atomic_init(&sum, 0), atomic_init(&count, 0), atomic_store(&largest, 0);
    work_group_barrier(CLK_LOCAL_MEM_FENCE);
    atomic_fetch_sub(wide, 1);
    atomic_fetch_xor_explicit(wide + 1, 1L << i, memory_order_acq_rel);
    atomic_fetch_and_explicit(wide + 2, ~(1L << i), memory_order_seq_cst, memory_scope_all_devices);
    atomic_fetch_min(wide + 3, -i);
    atomic_exchange(real, 2.5);
    double seen = atomic_load_explicit(real + 1, memory_order_relaxed);
    while (!atomic_compare_exchange_strong_explicit(real + 1, &seen, seen + 1, memory_order_release,
                                                    memory_order_relaxed, memory_scope_device)) {}
    atomic_fetch_add_explicit(&sum, i, memory_order_relaxed, memory_scope_work_group);
    atomic_fetch_max(&largest, i);
    atomic_fetch_add(&count, 1UL);
    atomic_work_item_fence(CLK_LOCAL_MEM_FENCE, memory_order_release, memory_scope_work_group);
    work_group_barrier(CLK_LOCAL_MEM_FENCE);
    if (i == atomic_load(&count) - 1) out[0] = atomic_load(&sum), out[1] = atomic_load(&largest);
}
