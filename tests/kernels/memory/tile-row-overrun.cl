// Some work-items run over a row and others out of the whole array, which is one finding.
// buffer: float out[16]
// run: transpose(out) global 4,4 local 4,4
kernel void transpose(global float *out) {
#ifdef FIXED
    local float tile[6][6];
#else
    local float tile[4][4];
#endif
    int x = get_local_id(0), y = get_local_id(1);
    tile[y + 1][x + 1] = x; // expect: out-of-bounds
    barrier(CLK_LOCAL_MEM_FENCE);
    out[4 * y + x] = tile[y + 1][x + 1];
}
