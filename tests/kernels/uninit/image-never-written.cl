#ifdef FIXED
// image: float picture[2,2] R FLOAT = 1
#else
// image: float picture[2,2] R FLOAT
#endif
// buffer: float out[4]
// run: brighten(picture, out) global 2,2
// result: out = 2
kernel void brighten(read_only image2d_t picture, global float *out) {
    int2 at = (int2)(get_global_id(0), get_global_id(1));
    out[2 * at.y + at.x] = 2 * read_imagef(picture, at).x; // expect: uninitialized
}
