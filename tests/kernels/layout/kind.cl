// Sizes and offsets agree, but one side has a float where the other has an integer.
// mention: `cl_float`
#ifdef FIXED
// host: typedef struct { float scale; unsigned steps; } Item;
#else
// host: typedef struct { int scale; int steps; } Item;
#endif
// host: Item element;
// buffer: uchar items[8 * sizeof element] = 0
// buffer: int out[1]
// run: first(items, out) global 1
typedef struct { float scale; int steps; } Item;

kernel void first(global const Item *items, global int *out) { // expect: layout-mismatch
    *out = sizeof *items;
}
