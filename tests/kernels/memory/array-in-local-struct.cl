// buffer: int out[4]
// run: bin(out) global 4 local 4
typedef struct {
    int total;
    int bins[3];
    int spare;
} Histogram;

kernel void bin(global int *out) {
    local Histogram histogram;
    int i = get_local_id(0);
#ifdef FIXED
    if (i < 3)
#endif
        histogram.bins[i] = i; // expect: out-of-bounds
}
