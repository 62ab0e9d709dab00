// mention: given in elements
#ifdef FIXED
// buffer: uchar out[256 * sizeof(float)]
#else
// buffer: uchar out[256]
#endif
// run: ramp(out) global 256 local 64
kernel void ramp(global float *out) {
    out[get_global_id(0)] = get_global_id(0); // expect: out-of-bounds
}
