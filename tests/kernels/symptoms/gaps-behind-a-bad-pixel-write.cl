// suppress: kind = "image-bounds"
// mention: may follow from the `image-bounds`
// image: int picture[4,1] R SIGNED_INT32
// buffer: int lit[1] = 0
// run: paint(picture) global 4
// run: count(picture, lit) global 4
kernel void paint(write_only image2d_t picture) {
    write_imagei(picture, (int2)(get_global_id(0) + 1, 0), 1);
}

kernel void count(read_only image2d_t picture, global int *lit) {
    int red = read_imagei(picture, (int2)(get_global_id(0), 0)).x;
    if (red) atomic_inc(lit); // expect: uninitialized
}
