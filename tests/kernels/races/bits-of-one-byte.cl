// buffer: uint mask[1] = 0
// run: mark(mask) global 32 local 32
// result: mask = UINT_MAX
kernel void mark(global uint *mask) {
    int i = get_global_id(0);
#ifdef FIXED
    atomic_or(mask, 1u << i);
#else
    ((global uchar *)mask)[i / 8] |= 1 << i % 8; // expect: data-race
#endif
}
