// A group of 40 has one full sub-group, and one of 8.
// options: -cl-std=CL3.0
// buffer: int shape[40]
// buffer: uint ranks[40]
// buffer: double largest[40]
// buffer: int passed[40]
// run: together(shape, ranks, largest, passed) global 40 local 40
// result: shape = i < 32 ? 232320 : 232081
// result: ranks = i % 32
// result: largest = i < 32 ? 31 : 39
// result: passed = (i ^ 1) + i / 32 * 32 + 3
kernel void together(global int *shape, global uint *ranks, global double *largest, global int *passed) {
    local int mailbox[40];
    int i = get_global_id(0);
    shape[i] = get_num_sub_groups() * 100000 + get_max_sub_group_size() * 1000 + get_sub_group_size() * 10;
    shape[i] += get_sub_group_id();
    ranks[i] = sub_group_scan_exclusive_add(1u);
    largest[i] = sub_group_reduce_max((double)i);
    mailbox[i] = i;
    sub_group_barrier(CLK_LOCAL_MEM_FENCE);
    passed[i] = mailbox[i ^ 1] + sub_group_broadcast(i, 3);
}
