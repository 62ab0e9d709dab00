// image: read-only uchar picture[4,2] R UNSIGNED_INT8 = i
// buffer: uint left[8]
// run: look_left(picture, left) global 4,2
// result: left = i % 4 ? i - 1 : i
#ifdef FIXED
constant sampler_t sampler = CLK_ADDRESS_CLAMP_TO_EDGE | CLK_FILTER_NEAREST;
#else
constant sampler_t sampler = CLK_ADDRESS_NONE | CLK_FILTER_NEAREST;
#endif

kernel void look_left(read_only image2d_t picture, global uint *left) {
    int x = get_global_id(0), y = get_global_id(1);
    left[4 * y + x] = read_imageui(picture, sampler, (int2)(x - 1, y)).x; // expect: image-bounds
}
