// suppress: kind = "image-mismatch"
// image: uchar picture[4,1] R UNSIGNED_INT8 = i + 3
// sampler: smooth = CLAMP_TO_EDGE LINEAR
// buffer: uint out[4]
// run: copy(picture, smooth, out) global 4
// result: out = i + 3
kernel void copy(read_only image2d_t picture, sampler_t smooth, global uint *out) {
    out[get_global_id(0)] = read_imageui(picture, smooth, (int2)(get_global_id(0), 0)).x;
}
