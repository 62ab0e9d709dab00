// options: -cl-std=CL3.0
// buffer: int values[65] = 3 * i
// buffer: int steps[64]
// run: differences(values, steps) global 64 local 64
// result: steps = 3
kernel void differences(global const int *values, global int *steps) {
    size_t i = get_global_id(0);
    int own = values[i], next = sub_group_shuffle_down(own, 1); // expect: undefined-arithmetic
#ifdef FIXED
    if (get_sub_group_local_id() + 1 == get_sub_group_size()) next = values[i + 1];
#endif
    steps[i] = next - own;
}
