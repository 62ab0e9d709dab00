// image: float picture[2,2] R FLOAT
// run: paint(picture) global 2
kernel void paint(write_only image2d_t picture) {
    int2 at;
    at.x = get_global_id(0);
#ifdef FIXED
    at.y = 0;
#endif
    write_imagef(picture, at, (float4)1); // expect: uninitialized
}
