// buffer: int out[16] = 0
// buffer: float places[4] = {1.5f, 1, 2.5f, -3}
// run: plot(out, places) global 2 local 2
// mention: cell.y = -3
// mention: grid.width = 4
// mention: at.x = 2.5
// mention: offsets[1] = 4294967295
typedef struct {
    short height, width;
} Grid;

kernel void plot(global int *out, global const float2 *places) {
    Grid grid;
    grid.height = 4;
    grid.width = 4;
    uint offsets[2];
    offsets[0] = 0;
    offsets[1] = -1;
    float2 at = places[get_global_id(0)];
    int2 cell = convert_int2(at);
    out[cell.y * grid.width + cell.x + (int)offsets[1]] = 1; // expect: out-of-bounds
}
