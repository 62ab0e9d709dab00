// The last group is smaller, and barriers and collectives count only its work-items.
// options: -cl-std=CL2.0
// buffer: int out[10]
// run: reverse(out) global 10 local 4
// result: out = i < 8 ? 43 - i % 4 : 21 - i % 4
kernel void reverse(global int *out) {
    local int tile[4];
    int i = get_local_id(0);
    tile[i] = i;
    work_group_barrier(CLK_LOCAL_MEM_FENCE, memory_scope_work_group);
    out[get_global_id(0)] = 10 * work_group_reduce_add(1) + tile[get_local_size(0) - 1 - i];
}
