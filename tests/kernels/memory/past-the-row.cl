// Only an inner row is overrun, so every address is inside the table.
// buffer: int out[8]
// run: halo(out) global 8 local 8
// mention: lands in `tile[2][0]`
kernel void halo(global int *out) {
#ifdef FIXED
    local int tile[3][9];
#else
    local int tile[3][8];
#endif
    int x = get_local_id(0), y = get_group_id(0) + 1;
    for (int row = 0; row < 3; row++) tile[row][x] = x;
    barrier(CLK_LOCAL_MEM_FENCE);
    tile[y][x + 1] = 0; // expect: out-of-bounds
    out[x] = x;
}
// device: sample
