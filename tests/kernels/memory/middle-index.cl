// buffer: int out[8]
// run: planes(out) global 8 local 8
#ifdef FIXED
#define ROWS 3
#else
#define ROWS 4
#endif

kernel void planes(global int *out) {
    int i = get_global_id(0), table[2][3][4] = {{{0}}};
    local int tiles[2][3][8];
    for (int n = 0; n < 6; n++) tiles[0][0][8 * n + i] = 0;
    table[0][i % ROWS][1] = 5; // expect: out-of-bounds
    int sum = tiles[0][i % ROWS][i]; // expect: out-of-bounds
    sum += table[i / 8][i % ROWS][i % 4]; // expect: out-of-bounds
    int *walked = &table[0][i % 3][0];
    out[i] = sum + table[0][0][16 + i] + walked[12];
}
