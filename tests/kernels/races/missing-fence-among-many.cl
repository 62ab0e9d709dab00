// buffer: int parts[32768]
// buffer: int state[2] = 0
// run: sum(parts, state) global 32768 local 64
// result: state = 32768
kernel void sum(global int *parts, global int *state) {
    parts[get_global_id(0)] = 1; // expect: data-race
#ifndef FIXED
    if (get_global_id(0) != 5)
#endif
        mem_fence(CLK_GLOBAL_MEM_FENCE);
    if (atomic_inc(state) == get_global_size(0) - 1)
        for (int i = 0; i < get_global_size(0); i++) state[1] += parts[i]; // expect: data-race
}
