// clsan: --checks all,floats
// image: uchar picture[4,1] RGBA UNORM_INT8
// run: shade(picture) global 4
kernel void shade(write_only image2d_t picture) {
    int i = get_global_id(0);
#ifdef FIXED
    float light = i + 1;
#else
    float light = i;
#endif
    write_imagef(picture, (int2)(i, 0), 1 / light); // expect: float-exception
}
