// clsan: --imitate amd --strict
// options: -cl-std=CL2.0
// mention: only lockstep
// buffer: int values[64] = i
// run: reverse(values) global 64 local 64
// always: values = 63 - i
kernel void reverse(global int *values) {
    local int tile[64];
    int i = get_local_id(0);
    tile[i] = values[i]; // expect: data-race
#ifdef FIXED
    sub_group_barrier(CLK_LOCAL_MEM_FENCE);
#endif
    values[i] = tile[63 - i]; // expect: data-race
}
// deoptimises: speculative code does not run in lockstep
// device: never, it imitates a device
