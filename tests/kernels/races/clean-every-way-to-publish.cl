// Correct uses of scopes, fences and release sequences that a stricter reading of the model might report.
// options: -cl-std=CL3.0
// buffer: int data[256] = 0
// buffer: int counters[4] = 0
// buffer: int out[5] = 0
// run: wide_barriers(data, counters, out) global 256 local 64
// run: fence_then_barrier(data, counters, out) global 256 local 64
// run: own_store_continues(data, counters, out) global 2 local 1
// run: local_flag_both_memories(data, out) global 64 local 64
// run: counters_by_sub_group(out) global 64 local 64
// result: out = {256, 512, 3, 9, 64}
#define BOTH (CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE)
#define LEADS (get_local_id(0) == 0)

int sum_of(global int *data) {
    int sum = 0;
    for (int i = 0; i < 256; i++) sum += data[i];
    return sum;
}

// A barrier with device scope is the release fence and the acquire fence.
kernel void wide_barriers(global int *data, global atomic_int *counters, global int *out) {
    local int is_last;
    data[get_global_id(0)] = 1;
    work_group_barrier(CLK_GLOBAL_MEM_FENCE, memory_scope_device);
    if (LEADS) is_last = atomic_fetch_add_explicit(counters, 1, memory_order_relaxed) == 3;
    work_group_barrier(BOTH, memory_scope_device);
    if (is_last && get_local_id(0) == 33) out[0] = sum_of(data);
}

kernel void fence_then_barrier(global int *data, global atomic_int *counters, global int *out) {
    local int is_last;
    data[get_global_id(0)] = 2;
    atomic_work_item_fence(CLK_GLOBAL_MEM_FENCE, memory_order_release, memory_scope_device);
    barrier(CLK_GLOBAL_MEM_FENCE);
    if (LEADS) {
        is_last = atomic_fetch_add_explicit(counters + 1, 1, memory_order_relaxed) == 3;
        atomic_work_item_fence(CLK_GLOBAL_MEM_FENCE, memory_order_acquire, memory_scope_device);
    }
    barrier(BOTH);
    if (is_last && get_local_id(0) == 33) out[1] = sum_of(data), *(global int *)(counters + 1) = 0;
}

kernel void own_store_continues(global int *data, global atomic_int *counters, global int *out) {
    if (get_group_id(0) == 0) {
        data[0] = 3;
        atomic_store_explicit(counters + 2, 1, memory_order_release);
        atomic_store_explicit(counters + 2, 2, memory_order_relaxed);
    } else if (atomic_load_explicit(counters + 2, memory_order_acquire) == 2) {
        out[2] = data[0];
    }
}

kernel void local_flag_both_memories(global int *data, global int *out) {
    local atomic_int flags[2];
    if (get_local_id(0) < 2) atomic_init(flags + get_local_id(0), 0);
    barrier(CLK_LOCAL_MEM_FENCE);
    if (LEADS) {
        data[0] = 4;
        atomic_store(flags, 1);
        data[1] = 5;
        atomic_work_item_fence(BOTH, memory_order_release, memory_scope_work_group);
        atomic_store_explicit(flags + 1, 1, memory_order_relaxed, memory_scope_work_group);
    }
    if (get_local_id(0) != 32) return;
    while (!atomic_load(flags)) {}
    int first = data[0];
    while (!atomic_load_explicit(flags + 1, memory_order_relaxed, memory_scope_work_group)) {}
    atomic_work_item_fence(BOTH, memory_order_acquire, memory_scope_work_group);
    out[3] = first + data[1];
}

kernel void counters_by_sub_group(global atomic_int *out) {
    local atomic_int counts[2];
    local atomic_int *own = counts + get_sub_group_id();
    if (get_sub_group_local_id() == 0) atomic_init(own, 0);
    sub_group_barrier(CLK_LOCAL_MEM_FENCE);
    atomic_fetch_add_explicit(own, 1, memory_order_relaxed, memory_scope_sub_group);
    barrier(CLK_LOCAL_MEM_FENCE);
    if (get_local_id(0) < 2) atomic_fetch_add(out + 4, atomic_load(counts + get_local_id(0)));
}
// deoptimises: vector code would reorder the atomics of several work-items
