// Both sides of a vector's ?: are computed.
// buffer: int counts[4] = {1, 2, 0, 4}
// run: average(counts) global 1
// result: counts = {8, 4, 0, 2}
kernel void average(global int4 *counts) {
#ifdef FIXED
    *counts = *counts == 0 ? 0 : 8 / max(*counts, 1);
#else
    *counts = *counts == 0 ? 1 / *counts : 8 / *counts; // expect: division-by-zero
#endif
}
