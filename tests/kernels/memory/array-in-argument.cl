// host: struct { int count; float taps[3]; float gain; } filter = {4, {1, 2, 3}, 1}
// buffer: float out[1]
// run: apply(filter, out) global 1
typedef struct {
    int count;
    float taps[3];
    float gain;
} Filter;

kernel void apply(Filter filter, global float *out) {
#ifdef FIXED
    filter.count = min(filter.count, 3);
#endif
    float sum = 0;
    for (int i = 0; i < filter.count; i++) sum += filter.taps[i]; // expect: out-of-bounds
    *out = sum;
}
// device: sample
