// Each access leaves a member, a row, a sub-buffer or its alignment, but not its allocation.
// suppress: kind = "out-of-bounds"
// suppress: kind = "misaligned"
// buffer: int whole[192] = i - 96
// sub-buffer: part = whole[128..160]
// buffer: int out[8] = 0
// run: stray(part, out, 2) global 1
// result: out = {34, 7, 31, 33, 34, 35, 36, 9}
// result: whole = i == 160 ? -1 : i - 96
typedef struct { int pair[2], next; } Cell;
kernel void stray(global int *part, global int *out, int two) {
    int table[2][2] = {{5, 6}, {7, 8}};
    Cell own = {{0, 0}, 0};
    out[0] = ((global Cell *)part)->pair[two];
    out[1] = table[two - 2][two];
    out[2] = part[1 - two];
    vstore4(*(global int4 *)(part + two - 1), 0, out + 3);
    own.pair[two] = 9;
    out[7] = own.next;
    part[30 + two] = -1;
}
// device: sample
