// Each group hands on to the next through a flag of its own, and the last reads what the first wrote.
// buffer: int flags[30001] = 0
// buffer: int data[2] = 0
// run: relay(flags, data) global 30000 local 1
// result: data = 7
kernel void relay(global int *flags, global int *data) {
    int i = get_global_id(0);
    if (i == 0) data[0] = 7; // expect: data-race
    atomic_add(flags + i, 0);
#ifndef FIXED
    if (i != 3)
#endif
        mem_fence(CLK_GLOBAL_MEM_FENCE);
    atomic_inc(flags + i + 1);
    if (i == get_global_size(0) - 1) data[1] = data[0]; // expect: data-race
}
