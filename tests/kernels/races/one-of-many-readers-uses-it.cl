// All read before the last one writes. The detector keeps few of the reads, and must keep the one that is used.
// buffer: int out[1]
// run: pick(out, 40) global 64 local 64
kernel void pick(global int *out, int chosen) {
    local int shared;
    int i = get_local_id(0);
    if (i == 0) shared = 1;
    barrier(CLK_LOCAL_MEM_FENCE);
    int seen = shared; // expect: data-race
    if (i == chosen) *out = seen;
#ifdef FIXED
    barrier(CLK_LOCAL_MEM_FENCE);
#endif
    if (i == 63) shared = 2; // expect: data-race
}
