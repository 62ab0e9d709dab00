// The condition is false in the round of the racing read, and true when its value is used.
// buffer: int out[8]
// run: delay(out) global 8 local 8
kernel void delay(global int *out) {
    local int tile[8];
    int i = get_local_id(0), last = 0;
    tile[i] = i; // expect: data-race
#ifdef FIXED
    barrier(CLK_LOCAL_MEM_FENCE);
#endif
    for (int round = 0; round < 2; round++) {
        int seen = tile[7 - i]; // expect: data-race
        if (round == 1) out[i] = last;
        last = seen;
        barrier(CLK_LOCAL_MEM_FENCE);
    }
}
