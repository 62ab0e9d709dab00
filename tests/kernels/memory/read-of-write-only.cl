#ifdef FIXED
// buffer: int totals[4] = 1
#else
// buffer: write-only int totals[4] = 1
#endif
// run: accumulate(totals) global 4
// result: totals = 2
kernel void accumulate(global int *totals) {
    totals[get_global_id(0)] += 1; // expect: access-mode
}
// device: sample
