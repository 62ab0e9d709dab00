// Without -cl-std, and with sub-groups of the size that the kernel asks for.
// buffer: int out[16 * 8]
// run: exchange(out) global 16 local 16
// result: out = (long[]){i / 8 ^ 5, i / 8 % 8 < 2 ? i / 8 : i / 8 - 2, i / 64 * 8 + 7, i / 32 * 16 + 6, 8, 3, 1, 1}[i % 8]
#pragma OPENCL EXTENSION cl_khr_subgroups : enable
__attribute__((intel_reqd_sub_group_size(8)))
kernel void exchange(global int8 *out) {
    int i = get_global_id(0), lane = get_sub_group_local_id(), before = sub_group_shuffle_up(i, 2);
    out[i] = (int8)(sub_group_shuffle_xor(i, 5), lane < 2 ? i : before, sub_group_shuffle((double)i, 7),
                    sub_group_clustered_reduce_add(i, 4), get_sub_group_size(),
                    sub_group_broadcast((char2)(0, lane), 3).y, sub_group_non_uniform_scan_exclusive_logical_and(7),
                    sub_group_non_uniform_scan_inclusive_mul(1L));
}
