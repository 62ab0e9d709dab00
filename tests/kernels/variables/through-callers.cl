// The clamp in the caller is one too high.
// buffer: float picture[960] = 1
// buffer: float out[960]
// run: smear(picture, out, 40, 24, 3) global 40,24 local 8,8
// result: out = 3
// mention: in `pixel`: row = 24, stride = 40, column = 0
// mention: y = 22, step = 2, height = 24
float pixel(global const float *picture, int column, int row, int stride) {
    return picture[row * stride + column]; // expect: out-of-bounds
}

kernel void smear(global const float *picture, global float *out, int width, int height, int reach) {
    int x = get_global_id(0), y = get_global_id(1);
    float sum = 0;
    for (int step = 0; step < reach; step++) {
#ifdef FIXED
        sum += pixel(picture, x, min(y + step, height - 1), width);
#else
        sum += pixel(picture, x, min(y + step, height), width);
#endif
    }
    out[y * width + x] = sum;
}
