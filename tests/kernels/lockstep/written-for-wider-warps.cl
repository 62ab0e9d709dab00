// clsan: --imitate nvidia
// mention: different sub-groups
// buffer: int values[64] = 1
// run: sum(values) global 64 local 64
// result: values = {64}
kernel void sum(global int *values) {
    volatile local int parts[64];
    int i = get_local_id(0);
    parts[i] = values[i]; // expect: data-race
#ifdef FIXED
    barrier(CLK_LOCAL_MEM_FENCE);
#endif
    for (int distance = 32; distance > 0; distance /= 2)
        if (i < distance) parts[i] += parts[i + distance];
    if (i == 0) values[0] = parts[0];
}
// deoptimises: speculative code does not run in lockstep
// device: never, it imitates a device
