// Every work-item overruns, and the zero is mixed with the values of the other mistakes.
// buffer: int values[8] = i
// buffer: int unwritten[8]
// buffer: int out[25] = 0
// run: mix(values, unwritten, out) global 8 local 8
kernel void mix(global const int *values, global const int *unwritten, global int *out) {
    int i = get_global_id(0);
    int zero = values[i + 8]; // expect: out-of-bounds
    out[i] = zero + unwritten[i]; // expect: uninitialized
    out[8 + i] = zero / values[i]; // expect: division-by-zero
    out[24] += zero + i; // expect: data-race
    if (i < 4) barrier(CLK_LOCAL_MEM_FENCE); // expect: barrier-divergence
}
