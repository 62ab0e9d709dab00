// options: -cl-std=CL3.0
// buffer: int partner[4]
// run: swap_pairs(partner) global 4 local 4
// result: partner = i ^ 1
kernel void swap_pairs(global int *partner) {
    uint me = get_sub_group_local_id();
#ifdef FIXED
    partner[me] = sub_group_shuffle(me, me ^ 1);
#else
    partner[me] = sub_group_non_uniform_broadcast(me, me ^ 1); // expect: undefined-arithmetic
#endif
}
