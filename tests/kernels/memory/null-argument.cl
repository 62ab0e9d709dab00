// buffer: float out[4]
// run: add_bias(out, NULL) global 4
// always: out = 1
kernel void add_bias(global float *out, global const float *bias) {
    int i = get_global_id(0);
#ifdef FIXED
    out[i] = 1 + (bias ? bias[i] : 0);
#else
    out[i] = 1 + bias[i]; // expect: null-dereference
#endif
}
// device: sample
