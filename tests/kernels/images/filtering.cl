// Every addressing mode, in and around a 4 x 2 image whose pixels count from 1.
// image: read-only float picture[4,2] R FLOAT = i + 1
// sampler: mirror = normalized MIRRORED_REPEAT NEAREST
// buffer: float out[8]
// run: sample(picture, mirror, out) global 1
// result: out = {3.5f, 0.5f, 1, 8, 2.5f, 7, 1, 42}
constant sampler_t blend = CLK_ADDRESS_NONE | CLK_FILTER_LINEAR;
constant sampler_t border = CLK_ADDRESS_CLAMP | CLK_FILTER_LINEAR;
constant sampler_t edge = CLK_ADDRESS_CLAMP_TO_EDGE | CLK_FILTER_NEAREST;
constant sampler_t tile = CLK_NORMALIZED_COORDS_TRUE | CLK_ADDRESS_REPEAT | CLK_FILTER_LINEAR;

kernel void sample(read_only image2d_t picture, sampler_t mirror, global float *out) {
    out[0] = read_imagef(picture, blend, (float2)(1, 1)).x;
    out[1] = read_imagef(picture, border, (float2)(0, 0.5f)).x;
    out[2] = read_imagef(picture, border, (float2)(-9, -9)).w;
    out[3] = read_imagef(picture, edge, (int2)(INT_MAX, 2)).x;
    out[4] = read_imagef(picture, tile, (float2)(-1, 0.25f)).x;
    out[5] = read_imagef(picture, mirror, (float2)(1.3f, -0.9f)).x;
    out[6] = read_imagef(picture, blend, (float2)(0, 0)).x;
    out[7] = get_image_dim(picture).x * 10 + get_image_height(picture);
}
