// Without `floats` and without fast-math options, a NaN is a value like any other.
// buffer: float in[2] = i
// buffer: float out[2]
// run: ratios(in, out) global 2
kernel void ratios(global const float *in, global float *out) {
    int i = get_global_id(0);
    out[i] = in[i] / in[i];
}
