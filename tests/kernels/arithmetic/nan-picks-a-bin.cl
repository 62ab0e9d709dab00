// buffer: float samples[2] = {0, 1}
// buffer: int bins[4] = 0
// run: count(samples, bins) global 2
kernel void count(global const float *samples, global int *bins) {
    float share = samples[get_global_id(0)] / samples[get_global_id(0)];
#ifdef FIXED
    share = isnan(share) ? 0 : share;
#endif
    int bin = share * 3; // expect: undefined-arithmetic
    atomic_inc(bins + bin);
}
