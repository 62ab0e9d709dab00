// device: sample
// mention: never used
// buffer: int values[64] = 1
// buffer: int sums[4]
// run: group_sums(values, sums) global 64 local 16
// always: sums = 16
int group_sum(local int *parts, int value) {
    int i = get_local_id(0);
    parts[i] = value;
    for (int step = 8; step > 0; step /= 2) {
        barrier(CLK_LOCAL_MEM_FENCE);
        if (i < step) parts[i] += parts[i + step]; // expect: data-race
    }
#ifdef FIXED
    barrier(CLK_LOCAL_MEM_FENCE);
#endif
    return parts[0]; // expect: data-race
}

kernel void group_sums(global const int *values, global int *sums) {
    local int parts[16];
    int sum = group_sum(parts, values[get_global_id(0)]);
    if (get_local_id(0) == 0) sums[get_group_id(0)] = sum;
}
