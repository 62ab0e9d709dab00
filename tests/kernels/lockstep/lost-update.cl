// All read the same count, and so all write the same value.
// clsan: --imitate nvidia
// mention: updates get lost
// buffer: int bins[32] = i % 4
// buffer: int counts[4] = 0
// run: histogram(bins, counts) global 32 local 32
// result: counts = 8
kernel void histogram(global const int *bins, global int *counts) {
    int i = get_local_id(0);
#ifdef FIXED
    atomic_inc(&counts[bins[i]]);
#else
    counts[bins[i]] = counts[bins[i]] + 1; // expect: data-race
#endif
}
// device: never, it imitates a device
