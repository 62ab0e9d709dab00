// mention: another launch
// buffer: int total[1] = 0
// run: count(total) global 8 local 4
// result: total = 8
kernel void count(global int *total) {
#ifndef FIXED
    if (get_global_id(0) == 0) *total = 0; // expect: data-race
#endif
    barrier(CLK_GLOBAL_MEM_FENCE);
    atomic_inc(total);
}
