// mention: a device need not run any other
// buffer: int arrived[1] = 0
// run: meet(arrived) global 8 local 4
kernel void meet(global int *arrived) {
    if (get_local_id(0) != 0) return;
    atomic_inc(arrived);
#ifndef FIXED
    while (atomic_add(arrived, 0) < get_num_groups(0)) {} // expect: hang
#endif
}
