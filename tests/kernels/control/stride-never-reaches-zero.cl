// buffer: int sums[1]
// run: sum(sums) global 16 local 16
// result: sums = {16}
kernel void sum(global int *sums) {
    local int parts[16];
    int me = get_local_id(0);
    parts[me] = 1;
#ifdef FIXED
    for (int stride = 8; stride > 0; stride /= 2) {
#else
    for (int stride = 8; stride >= 0; stride /= 2) {
#endif
        barrier(CLK_LOCAL_MEM_FENCE); // expect: hang
        if (me < stride) parts[me] += parts[me + stride];
    }
    if (me == 0) sums[0] = parts[0];
}
