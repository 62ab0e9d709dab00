// A field was added to the kernel's struct only.
// mention: add `charge` to the host's struct
#ifdef FIXED
// host: typedef struct { int id; float mass; float charge; int flags; } Item;
#else
// host: typedef struct { int id; float mass; int flags; } Item;
#endif
// host: Item element;
// buffer: uchar items[8 * sizeof element] = 0
// buffer: int out[1]
// run: first(items, out) global 1
typedef struct { int id; float mass; float charge; int flags; } Item;

kernel void first(global const Item *items, global int *out) { // expect: layout-mismatch
    *out = sizeof *items;
}
