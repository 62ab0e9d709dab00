// options: -cl-std=CL3.0
// buffer: int flags[2] = 0
// run: after_you(flags) global 64 local 64
kernel void after_you(global atomic_int *flags) {
    int me = get_sub_group_id();
#ifdef FIXED
    if (me == 1) atomic_store(&flags[me], 1);
#endif
    while (!atomic_load(&flags[1 - me])) {} // expect: hang
    atomic_store(&flags[me], 1);
}
// deoptimises: speculative code does not follow atomics that order the work-items of one group
