// buffer: int out[3]
// run: signs(out) global 3
// result: out = i - 1
int sign_of(int x) {
    if (x > 0) return 1;
    if (x < 0) return -1;
#ifdef FIXED
    return 0;
#endif
}

kernel void signs(global int *out) {
    out[get_global_id(0)] = sign_of(get_global_id(0) - 1); // expect: uninitialized
}
