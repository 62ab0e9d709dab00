// Each warp votes through a word of its own, and all work-items fill one table with the same values.
// clsan: --imitate nvidia
// buffer: int out[96]
// run: vote(out) global 96 local 96
// result: out = (i / 32 == 1) + i % 4 * 10
kernel void vote(global int *out) {
    volatile local int any[3];
    local int table[4];
    int i = get_local_id(0);
    for (int entry = 0; entry < 4; entry++) table[entry] = entry * 10;
    any[i / 32] = 0;
    if (i == 40 || i == 50) any[i / 32] = 1;
    out[i] = any[i / 32] + table[i % 4];
    any[i / 32] = 0;
}
// deoptimises: speculative code does not run in lockstep
// device: never, it imitates a device
