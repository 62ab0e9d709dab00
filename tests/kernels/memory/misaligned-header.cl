// mention: put the value together
// buffer: uchar packet[16] = i
// buffer: uint length[1]
// run: parse(packet, length) global 1
// result: length = 0x04030201
kernel void parse(global const uchar *packet, global uint *length) {
#ifdef FIXED
    *length = as_uint(vload4(0, packet + 1));
#else
    *length = *(global const uint *)(packet + 1); // expect: misaligned
#endif
}
