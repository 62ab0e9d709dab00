// The first kernel skips the border, the second copies it silently, and the third uses it.
// mention: were never written
// buffer: int first[8]
// buffer: int second[8]
// buffer: int out[8]
// run: inner(first) global 8
// run: copy(first, second) global 8
// run: twice(second, out) global 8
kernel void inner(global int *field) {
    int i = get_global_id(0);
#ifdef FIXED
    field[i] = 0;
#endif
    if (i > 0 && i < 7) field[i] = i;
}

kernel void copy(global const int *from, global int *to) {
    to[get_global_id(0)] = from[get_global_id(0)];
}

kernel void twice(global const int *field, global int *out) {
    out[get_global_id(0)] = 2 * field[get_global_id(0)]; // expect: uninitialized
}
