// Uses each directive that a kernel test may have.
// options: -DSCALE=2
// buffer: read-only float in[64] = i * 0.5f
// buffer: int table[4] = {1, 2, 3, 4}
// buffer: float out[96]
// sub-buffer: part = out[32..96]
// svm: long shared[8] = 7
// image: read-only uchar picture[4,2] RGBA UNSIGNED_INT8 = i
// image: write-only uint copy[4,2] R UNSIGNED_INT32
// sampler: nearest = CLAMP_TO_EDGE NEAREST
// run: combine(in, table, part, 3, (cl_float2){{1, 2}}, local(64), NULL) global 64 local 16
// result: part = i + i % 4 + 1 + 3 + 2
// run: count(shared + 1) global 4 offset 2
// result: shared = {7, 7, 7, 2, 3, 4, 5, 7}
// run: red(picture, nearest, copy) global 4,2
// result: copy = 4 * i

kernel void combine(global const float *in, constant int *table, global float *out, int bias, float2 pair,
                    local float *tile, global int *unused) {
    size_t i = get_global_id(0);
    tile[get_local_id(0)] = in[i] * SCALE;
    out[i] = tile[get_local_id(0)] + table[i % 4] + bias + pair.y;
}

kernel void count(global long *values) {
    values[get_global_id(0)] = get_global_id(0);
}

kernel void red(read_only image2d_t picture, sampler_t sampler, write_only image2d_t copy) {
    int2 at = (int2)(get_global_id(0), get_global_id(1));
    write_imageui(copy, at, read_imageui(picture, sampler, at));
}
