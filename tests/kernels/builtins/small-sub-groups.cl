// Sub-groups that are narrower than the processor's vectors, and go round a loop unequally often.
// options: -cl-std=CL3.0 -Werror
// buffer: int out[30]
// run: together(out) global 30 local 30
// result: out = (i / 4 + 1) * (i < 28 ? 4 : 2) + i % 4
#pragma OPENCL EXTENSION cl_khr_subgroups : enable
#pragma OPENCL EXTENSION cl_khr_subgroup_shuffle : enable
__attribute__((intel_reqd_sub_group_size(4)))
kernel void together(global int *out) {
    int sum = 0;
    for (int round = 0; round <= get_sub_group_id(); round++) sum += sub_group_reduce_add(1);
    out[get_global_id(0)] = sum + sub_group_scan_exclusive_add(1);
}
