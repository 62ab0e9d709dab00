// The host's size_t is wider than the kernel's uint.
// mention: `size_t`
#ifdef FIXED
// host: typedef struct { cl_uint length; cl_uint stride; } Item;
#else
// host: typedef struct { size_t length; size_t stride; } Item;
#endif
// host: Item element;
// buffer: uchar items[8 * sizeof element] = 0
// buffer: int out[1]
// run: first(items, out) global 1
typedef struct { uint length; uint stride; } Item;

kernel void first(global const Item *items, global int *out) { // expect: layout-mismatch
    *out = sizeof *items;
}
