// mention: a place of its own
// buffer: int out[16] = 0
// run: number(out) global 16 local 4
// result: out = i
kernel void number(global int *out) {
#ifdef FIXED
    out[get_global_id(0)] = get_global_id(0);
#else
    out[get_local_id(0)] = get_global_id(0); // expect: data-race
#endif
}
