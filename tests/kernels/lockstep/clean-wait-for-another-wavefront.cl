// clsan: --imitate amd
// options: -cl-std=CL2.0
// buffer: int out[64]
// run: hand_over(out) global 128 local 128
// result: out = 63 - i + 2016
kernel void hand_over(global int *out) {
    local atomic_int ready;
    local int box[64];
    int i = get_local_id(0);
    if (i == 0) atomic_init(&ready, 0);
    barrier(CLK_LOCAL_MEM_FENCE);
    if (i >= 64) {
        box[i - 64] = i - 64;
        if (i == 64) atomic_store_explicit(&ready, 1, memory_order_release, memory_scope_work_group);
        return;
    }
    if (i == 5) while (!atomic_load_explicit(&ready, memory_order_acquire, memory_scope_work_group)) {}
    int value = box[63 - i];
    out[i] = value + sub_group_reduce_add(value);
}
// deoptimises: speculative code does not run in lockstep
// device: never, it imitates a device
