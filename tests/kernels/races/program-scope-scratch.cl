// options: -cl-std=CL3.0
// buffer: int out[8]
// run: square(out) global 8 local 4
// result: out = i * i
int squared(int x) {
#ifdef FIXED
    int scratch;
#else
    static int scratch;
#endif
    scratch = x; // expect: data-race
    return scratch * x;
}

kernel void square(global int *out) {
    out[get_global_id(0)] = squared(get_global_id(0));
}
