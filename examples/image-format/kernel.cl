kernel void red(read_only image2d_t photo, global uint *out) {
    *out = read_imageui(photo, (int2)(1, 0)).x;
}
