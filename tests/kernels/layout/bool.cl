// A cl_bool has four bytes and a kernel's bool one, though the offsets agree.
// mention: `cl_bool` has 4 bytes
#ifdef FIXED
// host: typedef struct { _Bool alive; cl_int age; } Item;
#else
// host: typedef struct { cl_bool alive; cl_int age; } Item;
#endif
// host: Item element;
// buffer: uchar items[8 * sizeof element] = 0
// buffer: int out[1]
// run: first(items, out) global 1
typedef struct { bool alive; int age; } Item;

kernel void first(global const Item *items, global int *out) { // expect: layout-mismatch
    *out = sizeof *items;
}
