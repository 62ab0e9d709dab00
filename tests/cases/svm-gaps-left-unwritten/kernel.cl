kernel void letters(global int *total, global const char *text) {
    bool is_a = text[get_global_id(0)] == 'a';
    if (is_a) atomic_inc(total); // expect: uninitialized
}

kernel void numbers(global int *total, global const int *values) {
    bool counts = values[get_global_id(0)] > 0;
    if (counts) atomic_inc(total); // expect: uninitialized
}

kernel void pixels(global int *total, read_only image2d_t image) {
    bool counts = read_imagei(image, (int2)(get_global_id(0), 1)).x > 0;
    if (counts) atomic_inc(total); // expect: uninitialized
}
