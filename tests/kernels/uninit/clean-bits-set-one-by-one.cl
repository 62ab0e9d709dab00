// buffer: uint out[2]
// run: pack(out, 32) global 2
// result: out = 0x55555555
kernel void pack(global uint *out, int bits) {
    union { uint word; uchar bytes[4]; } packed;
    for (int bit = 0; bit < bits; bit++) {
        if (bit % 2) packed.bytes[bit / 8] &= ~(1 << bit % 8);
        else packed.bytes[bit / 8] |= 1 << bit % 8;
    }
    out[get_global_id(0)] = packed.word;
}
