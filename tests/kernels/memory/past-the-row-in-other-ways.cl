// buffer: int counts[3 * 4] = 0
// buffer: int out[1]
// run: rows(counts, out, 4) global 1
typedef struct { int low, high; } Pair;
constant int weights[3][4] = {{1, 2, 3, 4}, {5, 6, 7, 8}, {9, 10, 11, 12}};

kernel void rows(global int (*counts)[4], global int *out, int x) {
#ifdef FIXED
    x--;
#endif
    int y = get_global_id(0);
    Pair pairs[2][4] = {0};
    atomic_inc(&counts[y][x]); // expect: out-of-bounds
    pairs[y][x].high = 1;      // expect: out-of-bounds
    *out = weights[1][x];      // expect: out-of-bounds
}
