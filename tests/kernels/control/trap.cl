// buffer: int sizes[4] = {1, 2, -3, 4}
// run: validate(sizes) global 4
kernel void validate(global const int *sizes) {
    int size = sizes[get_global_id(0)];
#ifdef FIXED
    size = abs(size);
#endif
    if (size < 0) __builtin_trap(); // expect: assertion
}
