// All work-items clear the flag, which is harmless, and only the last one to run then sets it.
// buffer: int values[64] = i
// buffer: int out[64]
// run: find(values, out, 63) global 64 local 64
// result: out = 1
kernel void find(global const int *values, global int *out, int wanted) {
    local int found;
    found = wanted < 0; // expect: data-race
#ifdef FIXED
    barrier(CLK_LOCAL_MEM_FENCE);
#endif
    if (values[get_global_id(0)] == wanted) found = 1; // expect: data-race
    barrier(CLK_LOCAL_MEM_FENCE);
    out[get_global_id(0)] = found;
}
