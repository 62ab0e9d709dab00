typedef struct {
    int low;
    float scale;
} Range;

int twice(int number) {
    int result = 2 * number;
    return result;
}

kernel void walk(global int *values) {
    local int shared[64];
    int i = get_global_id(0);
    float2 at = (float2)(i, 0.5f);
    Range range = {-3, 1.5f};
    shared[get_local_id(0)] = twice(i);
    barrier(CLK_LOCAL_MEM_FENCE);
    for (int turn = 0; turn < 2; turn++)
        values[i] += shared[turn];
}

kernel void diverge(global int *values) {
    int i = get_global_id(0);
    if (i < 60)
        barrier(CLK_LOCAL_MEM_FENCE);
    values[i] = 1;
}

kernel void race(global int *values) {
    int i = get_global_id(0);
    values[i / 2] = i;
    values[64 + i] = 0;
}

kernel void spin(global int *values) {
    int i = get_global_id(0);
    while (i == 7)
        i = i & 7;
    values[i] = 1;
}

kernel void spin_together(global int *values) {
    int i = get_global_id(0);
    while (values[0] == 0)
        barrier(CLK_LOCAL_MEM_FENCE);
}
