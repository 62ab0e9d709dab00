// options: -cl-std=CL3.0
// buffer: int data[40] = 1
// run: total(data, 36) global 40 local 40
kernel void total(global int *data, int n) {
    int i = get_global_id(0);
#ifdef FIXED
    data[i] = sub_group_reduce_add(i < n ? data[i] : 0);
#else
    if (i < n) data[i] = sub_group_reduce_add(data[i]); // expect: barrier-divergence
#endif
}
