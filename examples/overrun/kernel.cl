kernel void histogram(global const int *scores, global int *bins) {
    int bin = scores[get_global_id(0)] / 10;
#ifdef FIXED
    bin = min(bin, 9);
#endif
    atomic_inc(&bins[bin]); // expect: out-of-bounds
}
