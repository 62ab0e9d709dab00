// buffer: int sums[8] = 1
// buffer: int other[8] = 1
// run: add(sums, sums) global 8
#ifdef FIXED
// run: add_twice(sums, other) global 8
#else
// run: add_twice(sums, sums) global 8
#endif
// result: sums = 4
kernel void add(global int *restrict sums, global const int *restrict steps) {
    sums[get_global_id(0)] += steps[get_global_id(0)];
}

kernel void add_twice(global int *restrict sums, global const int *restrict steps) {
    int i = get_global_id(0);
    sums[i] += steps[i];
    sums[i] += steps[i]; // expect: argument-mismatch
}
