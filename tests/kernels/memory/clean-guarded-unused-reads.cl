// Correct: each read is guarded, and the guard counts even though nothing uses what is read.
// buffer: int values[8] = i
// buffer: int numbers[8]
// run: number(values, numbers) global 8 local 8
// result: numbers = i
kernel void number(global const int *values, global int *numbers) {
    local int tile[8];
    int i = get_global_id(0), unused = 0;
    if (i != 0) unused = values[i - 1];
    for (int k = 0; k < i; k++) {
        if (k) unused = values[k - 1];
    }
    tile[i] = i;
    barrier(CLK_LOCAL_MEM_FENCE);
    if (i >= 1) unused = tile[i - 1];
    barrier(CLK_LOCAL_MEM_FENCE);
    tile[i] = 0;
    numbers[i] = i;
}
