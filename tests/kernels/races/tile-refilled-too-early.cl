// mention: barrier(CLK_LOCAL_MEM_FENCE)
// buffer: int in[16] = i
// buffer: int out[8]
// run: mirror_sums(in, out) global 8 local 8
// result: out = 22 - 2 * i
kernel void mirror_sums(global const int *in, global int *out) {
    local int tile[8];
    int i = get_local_id(0), sum = 0;
    for (int start = 0; start < 16; start += 8) {
        tile[i] = in[start + i]; // expect: data-race
        barrier(CLK_LOCAL_MEM_FENCE);
        sum += tile[7 - i]; // expect: data-race
#ifdef FIXED
        barrier(CLK_LOCAL_MEM_FENCE);
#endif
    }
    out[i] = sum;
}
