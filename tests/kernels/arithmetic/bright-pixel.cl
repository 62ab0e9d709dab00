// mention: convert_uchar_sat
// buffer: uchar pixels[4] = 80 * i
// run: brighten(pixels, 1.5f) global 4
// result: pixels = {0, 120, 240, 255}
kernel void brighten(global uchar *pixels, float gain) {
    float bright = pixels[get_global_id(0)] * gain;
#ifdef FIXED
    pixels[get_global_id(0)] = convert_uchar_sat(bright);
#else
    pixels[get_global_id(0)] = bright; // expect: undefined-arithmetic
#endif
}
