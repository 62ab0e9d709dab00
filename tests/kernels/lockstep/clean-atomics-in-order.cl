// clsan: --imitate nvidia
// buffer: int counts[2] = 7
// buffer: int seen[64]
// run: count(counts, seen) global 64 local 64
// result: seen = 32
kernel void count(global int *counts, global int *seen) {
    int i = get_local_id(0);
    if (i % 32 == 31) atomic_xchg(&counts[i / 32], 0);
    atomic_inc(&counts[i / 32]);
    seen[i] = atomic_or(&counts[i / 32], 0);
}
// deoptimises: speculative code does not run in lockstep
// device: never, it imitates a device
