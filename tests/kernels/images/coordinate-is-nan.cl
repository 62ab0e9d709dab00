// A range of one work-item makes the position 0 / 0, which not even a clamping sampler defines.
// image: read-only float ramp[4] R FLOAT = i
// sampler: edge = normalized CLAMP_TO_EDGE LINEAR
// buffer: float out[1]
// run: stretch(ramp, edge, out) global 1
// result: out = 1.5f
kernel void stretch(read_only image1d_t ramp, sampler_t edge, global float *out) {
    float i = get_global_id(0);
#ifdef FIXED
    float position = (i + 0.5f) / get_global_size(0);
#else
    float position = i / (get_global_size(0) - 1);
#endif
    out[(int)i] = read_imagef(ramp, edge, position).x; // expect: image-bounds
}
