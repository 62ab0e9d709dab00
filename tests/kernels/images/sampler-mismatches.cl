// image: read-only uchar grey[4,4] R UNORM_INT8 = i
// image: read-only uchar labels[4,4] R UNSIGNED_INT8 = i
// buffer: float out[3]
// run: sample(grey, labels, out) global 1
constant sampler_t normalized = CLK_NORMALIZED_COORDS_TRUE | CLK_ADDRESS_CLAMP | CLK_FILTER_NEAREST;
constant sampler_t linear = CLK_NORMALIZED_COORDS_FALSE | CLK_ADDRESS_CLAMP | CLK_FILTER_LINEAR;
constant sampler_t repeat = CLK_NORMALIZED_COORDS_FALSE | CLK_ADDRESS_REPEAT | CLK_FILTER_NEAREST;

kernel void sample(read_only image2d_t grey, read_only image2d_t labels, global float *out) {
    out[0] = read_imagef(grey, normalized, (int2)(1, 1)).x; // expect: image-mismatch
    out[1] = read_imageui(labels, linear, (float2)(1, 1)).x; // expect: image-mismatch
    out[2] = read_imagef(grey, repeat, (float2)(1, 1)).x; // expect: image-mismatch
}
