// suppress: kind = "out-of-bounds"
// mention: may follow from the `out-of-bounds`
// buffer: int flags[7] = 1
// buffer: int out[8] = 0
// run: gate(flags, out) global 8 local 8
kernel void gate(global const int *flags, global int *out) {
    if (!flags[get_global_id(0)]) return;
    barrier(CLK_LOCAL_MEM_FENCE); // expect: barrier-divergence
    out[get_global_id(0)] = 1;
}
