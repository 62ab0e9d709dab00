// A wavefront has 64 lanes, between which AMD's builtins move values.
// clsan: --imitate amd
// device: never, a real device imitates no other
// options: -cl-std=CL2.0 -O3
// buffer: int wrong[128]
// run: wavefronts(wrong) global 128 local 128
// result: wrong = 0
#define CHECK(actual, expected) if ((actual) != (expected)) line = __LINE__

kernel void wavefronts(global int *wrong) {
    local int shared[128];
    int i = get_local_id(0), lane = i % 64, line = 0;
    CHECK(get_sub_group_size(), __AMDGCN_WAVEFRONT_SIZE);
    CHECK(sub_group_reduce_add(1), 64);
    CHECK(__builtin_amdgcn_mbcnt_hi(~0u, __builtin_amdgcn_mbcnt_lo(~0u, 0)), lane);
    CHECK(__builtin_amdgcn_ballot_w64(lane > 61), 3ul << 62);
    CHECK(__builtin_amdgcn_uicmp(lane, 2, 36), 3);
    CHECK(__builtin_amdgcn_readlane(i, 40), i - lane + 40);
    CHECK(__builtin_amdgcn_ds_bpermute(4 * (lane + 1), i), i - lane + (lane + 1) % 64);
    CHECK(__builtin_amdgcn_ds_swizzle(i, 0x041f), i ^ 1);
    CHECK(__builtin_amdgcn_mov_dpp(i, 0x1b, 15, 15, false), i ^ 3);
    CHECK(__builtin_amdgcn_update_dpp(-1, i, 0x112, 15, 15, false), i % 16 < 2 ? -1 : i - 2);
    CHECK(__builtin_amdgcn_update_dpp(-1, i, 0x101, 15, 15, true), i % 16 == 15 ? 0 : i + 1);
    CHECK(__builtin_amdgcn_update_dpp(-1, i, 0x142, 10, 15, false), i & 16 ? i / 16 * 16 - 1 : -1);
    if (lane >= 60) {
        CHECK(__builtin_amdgcn_readfirstlane(lane), 60);
        CHECK(__builtin_amdgcn_ds_bpermute(0, 1), 0);
    }
    shared[i] = i;
    __builtin_amdgcn_fence(__ATOMIC_RELEASE, "workgroup");
    __builtin_amdgcn_s_barrier();
    CHECK(shared[127 - i], 127 - i);
    wrong[i] = line;
}
