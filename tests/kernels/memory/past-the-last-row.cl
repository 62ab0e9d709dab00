// buffer: int out[4]
// run: below(out) global 4 local 4
// mention: keep each index below its length in [4][4]
kernel void below(global int *out) {
#ifdef FIXED
    local int tile[5][4];
#else
    local int tile[4][4];
#endif
    int y = get_local_id(0);
    tile[y + 1][y] = y; // expect: out-of-bounds
    out[y] = y;
}
