// mention: the same repair removes
// buffer: int sums[4]
// buffer: int counts[4]
// buffer: int state[2] = 0
// run: finish(sums, counts, state) global 4 local 1
// result: state = {4, 10}
kernel void finish(global int *sums, global int *counts, global int *state) {
    sums[get_group_id(0)] = get_group_id(0); // expect: data-race
    counts[get_group_id(0)] = 1; // expect: data-race
#ifdef FIXED
    mem_fence(CLK_GLOBAL_MEM_FENCE);
#endif
    if (atomic_inc(state) == 3)
        for (int group = 0; group < 4; group++) state[1] += sums[group] + counts[group];
}
