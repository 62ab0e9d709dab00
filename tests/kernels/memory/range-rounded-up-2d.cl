// mention: rounded up
// buffer: uchar picture[30 * 10]
// run: clear(picture, 30, 10) global 32,16 local 8,8
// result: picture = 0
kernel void clear(global uchar *picture, int width, int height) {
    int x = get_global_id(0), y = get_global_id(1);
#ifdef FIXED
    if (x >= width || y >= height) return;
#endif
    picture[y * width + x] = 0; // expect: out-of-bounds
}
