// Two fields of one type have changed places.
// mention: same order
#ifdef FIXED
// host: typedef struct { int rows; int columns; } Item;
#else
// host: typedef struct { int columns; int rows; } Item;
#endif
// host: Item element;
// buffer: uchar items[8 * sizeof element] = 0
// buffer: int out[1]
// run: first(items, out) global 1
typedef struct { int rows; int columns; } Item;

kernel void first(global const Item *items, global int *out) { // expect: layout-mismatch
    *out = sizeof *items;
}
