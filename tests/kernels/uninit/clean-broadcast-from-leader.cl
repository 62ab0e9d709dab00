// options: -cl-std=CL3.0
// buffer: int out[8]
// run: share(out) global 8 local 8
// result: out = 84
kernel void share(global int *out) {
    int value;
    if (get_local_id(0) == 0) value = 42;
    out[get_local_id(0)] = work_group_broadcast(value, 0) + sub_group_broadcast(value, 0);
}
