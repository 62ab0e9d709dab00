// The zero from an invalid read is a divisor, an index, a pointer offset and a float, also after a store and a load.
// suppress: kind = "out-of-bounds"; source = "*values[i + 8]*"
// buffer: int values[8] = i + 1
// buffer: int unwritten[8]
// buffer: int out[8] = 0
// run: use(values, unwritten, out, 2) global 8 local 8
kernel void use(global const int *values, global const int *unwritten, global int *out, int slot) {
    local int tile[8];
    int i = get_global_id(0), own[4] = {1, 1, 1, 1};
    int zero = values[i + 8];
    own[slot] = tile[i] = zero;
    barrier(CLK_LOCAL_MEM_FENCE);
    int sum = 60 / zero + 60 / own[slot] + 60 % tile[7 - i] + (int)(1.0f / zero);
    sum += values[zero - 1] + unwritten[zero] + mul24(zero - 0x7fffffff, 2);
    out[zero] = sum + i;
}
