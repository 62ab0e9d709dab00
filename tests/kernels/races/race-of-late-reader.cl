// Every work-item reads the limit and releases that read, but one. The last to arrive then writes the limit.
// buffer: int state[2] = 0
// run: count(state) global 4096 local 64
kernel void count(global int *state) {
    int limit = state[0]; // expect: data-race
#ifndef FIXED
    if (get_global_id(0) != 3000)
#endif
        mem_fence(CLK_GLOBAL_MEM_FENCE);
    if (atomic_inc(state + 1) == get_global_size(0) - 1) state[0] = limit + 1; // expect: data-race
}
