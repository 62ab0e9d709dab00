// buffer: float samples[4] = {0, 0.3f, 0.9f, 1}
// buffer: uint bins[8] = 0
// run: count(samples, bins) global 4
kernel void count(global const float *samples, global uint *bins) {
    int bin = samples[get_global_id(0)] * 8;
#ifdef FIXED
    bin = min(bin, 7);
#endif
    atomic_inc(&bins[bin]); // expect: out-of-bounds
}
// device: sample
