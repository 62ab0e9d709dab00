// buffer: int picture[8 * 32]
#ifdef FIXED
// run: paint(picture, 32) global 32,8
#else
// run: paint(picture, 32) global 8,32
#endif
// mention: launch with 32 x 8
kernel void paint(global int *picture, int columns) {
    picture[get_global_id(1) * columns + get_global_id(0)] = 1; // expect: out-of-bounds
}
