// Masks, shifts and selects discard the uninitialised bits.
// buffer: uint words[2]
// buffer: uint out[8]
// run: mask(words, out, 0) global 1
// result: out = {0x12, 7, 1, 9, 0x34, 0x1234, 5, 1}
kernel void mask(global uint *words, global uint *out, int zero) {
    ((global uchar *)words)[0] = 0x12;
    ((global uchar *)words)[3] = 0x34;
    uint unset, shifted;
    out[0] = words[0] & 0xFF;
    out[1] = select(7u, unset, zero);
    out[2] = zero ? unset : 1;
    out[3] = bitselect(unset, 9u, ~(uint)zero);
    out[4] = words[0] >> 24;
    for (int byte = 0; byte < 4; byte++) shifted = shifted << 8 | (byte == 2 ? 0x12 : byte == 3 ? 0x34 : 0);
    out[5] = shifted;
    words[1] = (words[1] & ~0xF0u) | 0x50;
    out[6] = words[1] >> 4 & 15;
    out[7] = (uchar)words[0] == 0x12 || unset;
}
// deoptimises: the speculative tier cannot tell these copies of uninitialised bits from uses
