// options: -cl-std=CL3.0
// buffer: int totals[2]
// run: sum(totals) global 200 local 100
// result: totals = 4950
kernel void sum(global int *totals) {
    local int partial[4];
    int sum = sub_group_reduce_add((int)get_local_id(0));
    if (get_sub_group_local_id() == 0) partial[get_sub_group_id()] = sum;
    barrier(CLK_LOCAL_MEM_FENCE);
    if (get_sub_group_id() > 0) return;
    sum = sub_group_reduce_add(get_sub_group_local_id() < get_num_sub_groups() ? partial[get_sub_group_local_id()] : 0);
    if (get_local_id(0) == 0) totals[get_group_id(0)] = sum;
}
