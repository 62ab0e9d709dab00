// The first two races share a repair, and the third has its own.
// buffer: int scratch[8]
// buffer: int out[8]
// run: mirror(scratch, out) global 8 local 8
// result: out = 2 * i
kernel void mirror(global int *scratch, global int *out) {
    local int first[8], second[8];
    int i = get_local_id(0);
    first[i] = i; // expect: data-race
    scratch[i] = i; // expect: data-race
#ifdef FIXED
    barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);
#endif
    int sum = scratch[7 - i];
    sum += first[7 - i];
    second[i] = sum; // expect: data-race
#ifdef FIXED
    barrier(CLK_LOCAL_MEM_FENCE);
#endif
    out[i] = second[7 - i];
}
