// One work-item takes and releases the lock for its whole warp.
// clsan: --imitate nvidia
// buffer: int lock[1] = 0
// buffer: int totals[32] = 0
// run: add(lock, totals) global 256 local 128
// result: totals = 8 * i
kernel void add(global int *lock, global int *totals) {
    int lane = get_local_id(0) % 32;
    if (lane == 31) while (atomic_cmpxchg(lock, 0, 1) != 0) {}
    totals[lane] += lane;
    mem_fence(CLK_GLOBAL_MEM_FENCE);
    if (lane == 0) atomic_xchg(lock, 0);
}
// deoptimises: speculative code does not run in lockstep
// device: never, it imitates a device
