// image: write-only uchar picture[2,2] RGBA UNORM_INT8
// run: paint(picture) global 2,2
// result: picture = 255
kernel void paint(write_only image2d_t picture) {
    int2 at = (int2)(get_global_id(0), get_global_id(1));
#ifdef FIXED
    write_imagef(picture, at, (float4)1);
#else
    write_imageui(picture, at, (uint4)255); // expect: image-mismatch
#endif
}
