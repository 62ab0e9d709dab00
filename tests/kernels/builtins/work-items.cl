// Ids and sizes in uneven groups with an offset, along dimensions that are known only at run time.
// options: -cl-std=CL3.0
// buffer: int linear[50]
// buffer: int last[40]
// run: locate(linear, last, 5) global 10,5 local 4,2 offset 100,7
// result: linear = i
// result: last = {109, 1, 2, 100, 10, 2, 4, 3, 11, 0, 2, 7, 5, 1, 2, 3, 0, 0, 0, 0, 1, 1, 1, 1, 0, 0, 0, 0, 1, 1, 1, 1}
kernel void locate(global int *linear, global int8 *last, uint dimensions) {
    linear[get_global_linear_id()] = (get_global_id(1) - 7) * 10 + get_global_id(0) - 100 + get_work_dim() - 2;
    if (get_global_linear_id() < 49) return;
    for (uint d = 0; d < dimensions; d++)
        last[d] = (int8)(get_global_id(d), get_local_id(d), get_group_id(d), get_global_offset(d), get_global_size(d),
                         get_local_size(d), get_enqueued_local_size(d), get_num_groups(d));
}
