// Memory that holds several types, or whose bits are read on purpose.
// buffer: int pool[192] = i
// buffer: float keys[64] = i + 0.5f
// buffer: long wide[64] = i
// buffer: int scratch[64] = i
// buffer: int out[64]
// run: fill(pool, 64) global 64
// run: add(pool, 64, 128, out) global 64
// result: out = 128 + 3 * i
// run: sort_keys(keys, keys, out) global 64
// run: halves(wide, out) global 64
// result: out = i
// run: reuse(scratch, out) global 64 local 64
// result: out = 63 - i
kernel void fill(global float *pool, int start) {
    pool[start + get_global_id(0)] = 2.0f * get_global_id(0);
}

kernel void add(global const char *pool, int floats, int ints, global int *out) {
    int i = get_global_id(0);
    out[i] = ((global const float *)pool)[floats + i] + ((global const int *)pool)[ints + i];
}

kernel void sort_keys(global const uint *bits, global const int *ordered, global int *out) {
    int i = get_global_id(0);
    uint flipped = bits[i] ^ (-(bits[i] >> 31) | 0x80000000);
    uint checksum = bits[i] + bits[63 - i];
    out[i] = (flipped >> 8 & 15) + (ordered[i] < ordered[63 - i]) + (checksum != 0) + (ordered[i] >> 23);
}

kernel void halves(global const int *wide, global int *out) {
    int i = get_global_id(0);
    out[i] = wide[2 * i] + 1000 * wide[2 * i + 1];
}

kernel void reuse(global float *scratch, global int *out) {
    int i = get_global_id(0);
    scratch[i] = i;
    barrier(CLK_GLOBAL_MEM_FENCE);
    out[i] = scratch[63 - i];
}
