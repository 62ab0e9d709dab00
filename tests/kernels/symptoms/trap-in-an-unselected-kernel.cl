// clsan: --kernels other
// buffer: int values[4] = i
// run: check(values) global 4
kernel void check(global int *values) {
    if (values[get_global_id(0)] == 2) __builtin_trap(); // expect: assertion
}
