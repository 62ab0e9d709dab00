// mention: runs 8 bytes past the end
// buffer: float values[10] = 1
// buffer: float sums[3]
// run: sum_fours(values, 10, sums) global 3
// result: sums = {4, 4, 2}
kernel void sum_fours(global const float *values, int n, global float *sums) {
    int i = get_global_id(0);
#ifdef FIXED
    if (4 * i + 4 > n) {
        sums[i] = values[4 * i] + values[4 * i + 1];
        return;
    }
#endif
    sums[i] = dot(vload4(i, values), (float4)1); // expect: out-of-bounds
}
