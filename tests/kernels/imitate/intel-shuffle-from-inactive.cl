// A shuffle from a work-item in another branch is undefined, but the hardware still reads that work-item's register.
// clsan: --imitate intel
// device: never, a real device imitates no other
// buffer: uint biases[8] = 10 * i
// buffer: float out[3]
// run: add_bias(biases, out, 3) global 8 local 8
// always: out = 280
__attribute__((intel_reqd_sub_group_size(8)))
kernel void add_bias(global const uint *biases, global float *out, int count) {
    uint bias = intel_sub_group_block_read(biases), sum = 0;
    int i = get_global_id(0);
#ifndef FIXED
    if (i >= count) return;
#endif
    for (int k = 0; k < 8; k++) sum += intel_sub_group_shuffle(bias, k); // expect: undefined-arithmetic
    if (i < count) out[i] = sum;
}
