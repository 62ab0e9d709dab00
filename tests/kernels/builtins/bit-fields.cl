// options: -cl-std=CL3.0
// buffer: int out[5]
// run: fields(out, 0x12F4) global 1
// result: out = {-1, 0x2F, 0x1A54, 0x2F48, 0}
kernel void fields(global int *out, int x) {
    out[0] = bitfield_extract_signed(x, 4, 4);
    out[1] = bitfield_extract_unsigned(x, 4, 8);
    out[2] = bitfield_insert(x, 0xFA5, 4, 8);
    out[3] = bit_reverse((short)x);
    out[4] = bitfield_extract_signed(x, 32, 0);
}
