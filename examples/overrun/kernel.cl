kernel void histogram(global const int *scores, global int *bins) {
    int bin = scores[get_global_id(0)] / 10;
#ifdef FIXED
    bin = min(bin, 9);
#endif
    // expect next: out-of-bounds
    atomic_inc(&bins[bin]);
}
