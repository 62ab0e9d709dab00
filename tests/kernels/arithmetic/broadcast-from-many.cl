// options: -cl-std=CL3.0
// buffer: int out[32]
// run: mirror(out) global 32 local 32
// result: out = 31 - i
kernel void mirror(global int *out) {
    int own = get_sub_group_local_id();
#ifdef FIXED
    out[own] = sub_group_shuffle(own, 31 - own);
#else
    out[own] = sub_group_broadcast(own, 31 - own); // expect: undefined-arithmetic
#endif
}
