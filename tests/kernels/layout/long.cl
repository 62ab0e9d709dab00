// A kernel's long has eight bytes.
// mention: always has 8 bytes
#ifdef FIXED
// host: typedef struct { cl_long total; double mean; } Item;
#else
// host: typedef struct { int total; double mean; } Item;
#endif
// host: Item element;
// buffer: uchar items[8 * sizeof element] = 0
// buffer: int out[1]
// run: first(items, out) global 1
typedef struct { long total; double mean; } Item;

kernel void first(global const Item *items, global int *out) { // expect: layout-mismatch
    *out = sizeof *items;
}
