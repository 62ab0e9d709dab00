// options: -cl-std=CL3.0
// buffer: int total[1]
// run: sum(total, 6) global 8 local 8
// result: total = 6
kernel void sum(global int *total, int n) {
    int own;
    if (get_local_id(0) < n) own = 1;
#ifdef FIXED
    else own = 0;
#endif
    int sum = work_group_reduce_add(own);
    if (get_local_id(0) == 0) *total = sum; // expect: uninitialized
}
