// A block read takes an element for each work-item of the sub-group.
// clsan: --imitate intel
// device: never, a real device imitates no other
// buffer: uint in[24] = i
// buffer: uint out[8]
// run: sums(in, out) global 8 local 8
// result: out = 2 * i + 24
#ifdef FIXED
#define START 8
#else
#define START 12
#endif
__attribute__((intel_reqd_sub_group_size(8)))
kernel void sums(global const uint *in, global uint *out) {
    uint2 block = intel_sub_group_block_read2(in + START); // expect: out-of-bounds
    out[get_global_id(0)] = block.x + block.y;
}
