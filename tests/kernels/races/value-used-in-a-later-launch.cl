// The first launch draws a warning. The error of the second, at the same place, takes its place in the report.
// buffer: int out[1]
// run: pick(out, 0) global 8 local 8
// run: pick(out, 5) global 8 local 8
kernel void pick(global int *out, int chosen) {
    local int shared;
    int i = get_local_id(0);
    if (i == 0) shared = 1; // expect: data-race
#ifdef FIXED
    barrier(CLK_LOCAL_MEM_FENCE);
#endif
    int seen = shared; // expect: data-race
    if (i == chosen) *out = seen;
}
