// buffer: int kept[64]
// buffer: int count[1] = 0
// run: keep_odd(kept, count) global 128 local 32
// result: count = 64
kernel void keep_odd(global int *kept, global int *count) {
    local int found, start;
    if (get_local_id(0) == 0) found = 0;
    barrier(CLK_LOCAL_MEM_FENCE);
    int position;
    if (get_global_id(0) & 1) position = atomic_inc(&found);
    barrier(CLK_LOCAL_MEM_FENCE);
    if (get_local_id(0) == 0) start = atomic_add(count, found);
    barrier(CLK_LOCAL_MEM_FENCE);
    if (get_global_id(0) & 1) kept[start + position] = get_global_id(0);
}
