#ifdef FIXED
// buffer: int bins[4] = 0
#else
// buffer: int bins[4]
#endif
// run: count(bins) global 16
// result: bins = 4
kernel void count(global int *bins) {
    atomic_inc(bins + get_global_id(0) % 4); // expect: uninitialized
}
