// The kernel has an index where the host has a pointer.
// mention: host pointer
#ifdef FIXED
// host: typedef struct { int next; float weight; } Item;
#else
// host: typedef struct { void *next; float weight; } Item;
#endif
// host: Item element;
// buffer: uchar items[8 * sizeof element] = 0
// buffer: int out[1]
// run: first(items, out) global 1
typedef struct { int next; float weight; } Item;

kernel void first(global const Item *items, global int *out) { // expect: layout-mismatch
    *out = sizeof *items;
}
