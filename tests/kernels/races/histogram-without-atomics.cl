// mention: atomic
// buffer: uchar pixels[64] = i % 4
// buffer: uint bins[4] = 0
// run: count(pixels, bins) global 64 local 16
// result: bins = 16
kernel void count(global const uchar *pixels, global uint *bins) {
    uchar pixel = pixels[get_global_id(0)];
#ifdef FIXED
    atomic_inc(&bins[pixel]);
#else
    bins[pixel]++; // expect: data-race
#endif
}
