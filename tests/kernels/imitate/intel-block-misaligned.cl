// A block write needs an address that is a multiple of 16.
// clsan: --imitate intel
// device: never, a real device imitates no other
// buffer: uint out[20] = 0
// run: fill(out) global 16 local 16
// result: out = i >= 4
#ifdef FIXED
#define START 4
#else
#define START 1
#endif
kernel void fill(global uint *out) {
    intel_sub_group_block_write(out + START, 1); // expect: misaligned
}
