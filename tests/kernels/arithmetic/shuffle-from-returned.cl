// options: -cl-std=CL3.0
// buffer: int values[8] = i
// run: mirror(values, 6) global 8 local 8
// result: values = {7, 6, 5, 4, 3, 2, 6, 7}
kernel void mirror(global int *values, int count) {
    int me = get_sub_group_local_id();
#ifndef FIXED
    if (me >= count) return;
#endif
    int other = sub_group_shuffle(values[me], 7 - me); // expect: undefined-arithmetic
    if (me < count) values[me] = other;
}
