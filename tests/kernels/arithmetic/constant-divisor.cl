// clang folds this division away.
// buffer: int out[1]
// run: tiles(out) global 1
#define WIDTH 8
#ifdef FIXED
#define VECTOR 4
#else
#define VECTOR 16
#endif

kernel void tiles(global int *out) {
    *out = 64 / (WIDTH / VECTOR); // expect: division-by-zero
}
