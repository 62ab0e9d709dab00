// Intel's shuffles, and its block reads and writes on buffers.
// clsan: --imitate intel
// device: never, a real device imitates no other
// buffer: uint in[64] = i
// buffer: uint out[64]
// buffer: int wrong[16]
// run: blocks(in, out, wrong) global 16 local 16
// result: wrong = 0
// result: out = i + 1
#define CHECK(actual, expected) if ((actual) != (expected)) line = __LINE__

__attribute__((intel_reqd_sub_group_size(8)))
kernel void blocks(global const uint *in, global uint *out, global int *wrong) {
    int i = get_local_id(0), lane = i % 8, start = 32 * get_sub_group_id(), line = 0;
    uint4 block = intel_sub_group_block_read4(in + start);
    CHECK(block.z, start + 16 + lane);
    intel_sub_group_block_write4(out + start, block + 1);
    CHECK(intel_sub_group_block_read_us2((global const ushort *)in).y, lane & 1 ? 0 : 4 + lane / 2);
    CHECK(intel_sub_group_block_read_ul((global const ulong *)in) >> 32, 2 * lane + 1);
    CHECK(intel_sub_group_shuffle((float2)(0, i), 3).y, i - lane + 3);
    CHECK(intel_sub_group_shuffle_down(lane, 8 + lane, 3), lane + 3);
    CHECK(intel_sub_group_shuffle_up(lane - 8, lane, 3), lane - 3);
    CHECK(intel_sub_group_reduce_max((char)-lane), 0);
    if (lane < 4) {
        CHECK(intel_sub_group_shuffle_xor((short)i, 1), i ^ 1);
    }
    wrong[i] = line;
}
