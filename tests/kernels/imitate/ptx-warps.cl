// PTX's shuffles, votes, barriers and atomics.
// clsan: --imitate nvidia
// device: never, a real device imitates no other
// buffer: int total[1] = 0
// buffer: int wrong[64]
// run: warps(total, wrong) global 64 local 64
// result: wrong = 0
// result: total = {63 * 32}
#define CHECK(code, expected) \
    asm volatile(code : "=r"(r) : "r"(i)); \
    if (r != (uint)(expected)) line = __LINE__

kernel void warps(global int *total, global int *wrong) {
    local int shared[64];
    uint i = get_local_id(0), lane = i % 32, r, line = 0;
    CHECK("mov.u32 %0, %%laneid;", lane);
    CHECK("mov.u32 %0, %%tid.x;", i);
    CHECK("mov.u32 %0, %%lanemask_le;", (2ul << lane) - 1);
    CHECK("shfl.sync.idx.b32 %0, %1, 3, 0x1f, 0xffffffff;", i - lane + 3);
    CHECK("shfl.idx.b32 %0, %1, 1, 0x181f;", i / 8 * 8 + 1);
    CHECK("shfl.down.b32 %0, %1, 4, 31;", lane < 28 ? i + 4 : i);
    CHECK("shfl.bfly.b32 %0, %1, 5, 31;", i ^ 5);
    CHECK("{ .reg .pred p; shfl.sync.up.b32 %0|p, %1, 1, 0, -1; @p add.u32 %0, %0, %1; }", lane ? 2 * i - 1 : i);
    CHECK("{ .reg .pred p; setp.lt.u32 p, %1, 36; vote.sync.ballot.b32 %0, p, -1; }", i < 32 ? ~0u : 15);
    CHECK("{ .reg .pred p; setp.lt.u32 p, %1, 36; vote.all.pred p, p; selp.u32 %0, 1, 0, p; }", i < 32);
    CHECK("{ .reg .pred p; setp.lt.u32 p, %1, 36; bar.red.popc.u32 %0, 0, p; }", 36);
    if (lane < 3) {
        CHECK("activemask.b32 %0;", 7);
    }
    asm volatile("st.shared.u32 [%0], %1; bar.sync 0;" : : "l"(shared + i), "r"(i) : "memory");
    if (shared[63 - i] != 63 - i) line = __LINE__;
    asm volatile("red.global.add.s32 [%0], %1; membar.gl;" : : "l"(total), "r"(i) : "memory");
    wrong[i] = line;
}
