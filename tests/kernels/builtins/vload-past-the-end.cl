// The index of vload4 counts vectors, not elements.
// mention: counts whole vectors
// buffer: float in[16] = i
// buffer: float sums[4]
// run: sum_fours(in, sums) global 4
// result: sums = 16 * i + 6
kernel void sum_fours(global const float *in, global float *sums) {
    size_t i = get_global_id(0);
#ifdef FIXED
    float4 four = vload4(i, in);
#else
    float4 four = vload4(4 * i, in); // expect: out-of-bounds
#endif
    sums[i] = dot(four, (float4)1);
}
