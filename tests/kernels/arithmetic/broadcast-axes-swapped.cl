// options: -cl-std=CL3.0
// buffer: int out[16]
// run: corner(out) global 2,8 local 2,8
// result: out = 14
kernel void corner(global int *out) {
    int own = get_local_linear_id();
#ifdef FIXED
    out[own] = work_group_broadcast(own, 0, 7);
#else
    out[own] = work_group_broadcast(own, 7, 0); // expect: undefined-arithmetic
#endif
}
