// mention: new memory is not cleared
#ifdef FIXED
// buffer: float sums[4] = 0
#else
// buffer: float sums[4]
#endif
// run: add(sums) global 4
// result: sums = 1
kernel void add(global float *sums) {
    sums[get_global_id(0)] += 1; // expect: uninitialized
}
