// clsan: --imitate nvidia
// mention: either order
// buffer: int values[32] = 0
// run: pass_on(values) global 32 local 32
// result: values = i % 16
kernel void pass_on(volatile global int *values) {
    int i = get_local_id(0);
    if (i < 16) values[i] = i; // expect: data-race
#ifdef FIXED
    if (i >= 16)
#else
    else
#endif
        values[i] = values[i - 16];
}
// deoptimises: speculative code does not run in lockstep
// device: never, it imitates a device
