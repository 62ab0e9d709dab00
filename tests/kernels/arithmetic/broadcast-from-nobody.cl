// options: -cl-std=CL3.0
// buffer: int out[48]
// run: last(out) global 48 local 48
// result: out = 47
kernel void last(global int *out) {
#ifdef FIXED
    size_t source = get_local_size(0) - 1;
#else
    size_t source = 63;
#endif
    int own = get_local_id(0);
    out[own] = work_group_broadcast(own, source); // expect: undefined-arithmetic
}
