// buffer: int window[64] = 0
// run: label(window, (cl_long)3000 << 20, 3000, 1 << 20) global 64
// result: window = 3000 + i
kernel void label(global int *window, long first_cell, int plane, int plane_cells) {
    int i = get_global_id(0);
#ifdef FIXED
    long plane_start = (long)plane * plane_cells;
#else
    long plane_start = plane * plane_cells; // expect: undefined-arithmetic
#endif
    window[plane_start + i - first_cell] = plane + i; // expect: out-of-bounds
}
