// clsan: --strict
// buffer: uint out[64]
// run: pun(out) global 16 local 16
kernel void pun(global uint *out) {
    int i = get_global_id(0);
    float number = i + 0.5f;
    ulong state[2] = {i, 1};
    local uint shared[16];
#ifdef FIXED
    out[i] = as_uint(number);
    state[i % 2] ^= 7;
    shared[i] = 1;
#else
    out[i] = *(uint *)&number; // expect: type-mismatch
    ((uint *)state)[i % 4] ^= 7; // expect: type-mismatch
    shared[i] = 0;
    ((local ushort *)shared)[2 * i] = 1; // expect: type-mismatch
#endif
    out[16 + i] = state[0] + state[1] + shared[i];
}
