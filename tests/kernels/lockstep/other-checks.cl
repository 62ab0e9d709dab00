// clsan: --imitate nvidia
// buffer: int values[33] = 1
// run: pairs(values) global 64 local 64
kernel void pairs(global int *values) {
    local int tile[33];
    int i = get_local_id(0);
    if (i >= 32) return;
    tile[i] = values[i];
    values[i + 1] = tile[i + 1]; // expect: uninitialized
    values[i + 2] = tile[i]; // expect: out-of-bounds
    barrier(CLK_LOCAL_MEM_FENCE); // expect: barrier-divergence
}
// device: never, it imitates a device
