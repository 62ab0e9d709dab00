// The divergence follows from the overrun.
// buffer: int flags[7] = 1
// buffer: int out[8] = 0
// run: gate(flags, out) global 8 local 8
kernel void gate(global const int *flags, global int *out) {
    if (!flags[get_global_id(0)]) return; // expect: out-of-bounds
    barrier(CLK_LOCAL_MEM_FENCE);
    out[get_global_id(0)] = 1;
}
