// Each launch updates, in place, the cells whose neighbours it leaves alone.
// buffer: int cells[18 * 18] = 4
// run: relax(cells, 0) global 8,16 local 4,4
// run: relax(cells, 1) global 8,16 local 4,4
// result: cells = 4
kernel void relax(global int *cells, int colour) {
    int y = get_global_id(1) + 1, x = 2 * get_global_id(0) + 1 + ((y + colour) & 1);
    global int *cell = cells + 18 * y + x;
    *cell = (cell[-1] + cell[1] + cell[-18] + cell[18]) / 4;
}
