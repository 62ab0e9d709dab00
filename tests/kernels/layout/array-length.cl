// The two sides disagree about a constant.
// mention: `cl_float[8]`
#ifdef FIXED
// host: typedef struct { float weights[8]; int used; } Item;
#else
// host: typedef struct { float weights[6]; int used; } Item;
#endif
// host: Item element;
// buffer: uchar items[8 * sizeof element] = 0
// buffer: int out[1]
// run: first(items, out) global 1
typedef struct { float weights[8]; int used; } Item;

kernel void first(global const Item *items, global int *out) { // expect: layout-mismatch
    *out = sizeof *items;
}
