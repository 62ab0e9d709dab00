// mention: next round
// buffer: int values[64] = i / 16
// buffer: int sums[4]
// run: row_sums(values, sums, 4) global 16 local 16
// result: sums = 16 * i
kernel void row_sums(global const int *values, global int *sums, int rows) {
    local int parts[16];
    int i = get_local_id(0);
    bool is_odd = i % 2;
    for (int row = 0; row < rows; row++) {
#ifdef FIXED
        barrier(CLK_LOCAL_MEM_FENCE);
#endif
        if (is_odd)
            for (int k = i - 1; k <= i; k++)
                parts[k] = values[16 * row + k]; // expect: data-race
        for (int step = 8; step > 0; step /= 2) {
            barrier(CLK_LOCAL_MEM_FENCE);
            if (i < step) parts[i] += parts[i + step]; // expect: data-race
        }
        if (i == 0) sums[row] = parts[0];
    }
}
