// Only the host's struct is packed.
// mention: packed
#ifdef FIXED
// host: typedef struct { cl_uchar tag; cl_uint value; } Item;
#else
// host: typedef struct { cl_uchar tag; cl_uint value __attribute__((packed)); } Item;
#endif
// host: Item element;
// buffer: uchar items[8 * sizeof element] = 0
// buffer: int out[1]
// run: first(items, out) global 1
typedef struct { uchar tag; uint value; } Item;

kernel void first(global const Item *items, global int *out) { // expect: layout-mismatch
    *out = sizeof *items;
}
