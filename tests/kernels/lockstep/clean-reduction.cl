// The last warp goes on without barriers, and reads beyond the elements that it needs.
// clsan: --imitate nvidia
// buffer: int values[256] = i
// buffer: int sums[2]
// run: sum(values, sums) global 256 local 128
// result: sums = {8128, 24512}
void finish(volatile local int *parts, int i) {
    parts[i] += parts[i + 32];
    parts[i] += parts[i + 16];
    parts[i] += parts[i + 8];
    parts[i] += parts[i + 4];
    parts[i] += parts[i + 2];
    parts[i] += parts[i + 1];
}

kernel void sum(global const int *values, global int *sums) {
    local int parts[128];
    int i = get_local_id(0);
    parts[i] = values[get_global_id(0)];
    barrier(CLK_LOCAL_MEM_FENCE);
    if (i < 64) parts[i] += parts[i + 64];
    barrier(CLK_LOCAL_MEM_FENCE);
    if (i >= 32) return;
    finish(parts, i);
    if (i == 0) sums[get_group_id(0)] = parts[0];
}
// deoptimises: speculative code does not run in lockstep
// device: never, it imitates a device
