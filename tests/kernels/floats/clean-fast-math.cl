// Under fast-math options: a running minimum that starts at INFINITY, and results that are discarded untested.
// options: -cl-fast-relaxed-math -w
// buffer: float in[8] = i
// buffer: float out[16]
// run: nearest(in, out) global 8
// result: out = i == 0 ? INFINITY : i < 8 ? 1 : i == 8 ? 0 : 1.0f / (i - 8)
kernel void nearest(global const float *in, global float *out) {
    int i = get_global_id(0);
    float x = in[i], least = INFINITY;
    for (int j = 0; j < i; j++) {
        float gap = x - in[j];
        if (gap < least) least = gap;
    }
    out[i] = least;
    out[8 + i] = select(0.0f, 1 / x, x != 0);
}
