// The sum is kept in a buffer that kernels may only write. It still comes out as on a GPU.
#ifdef FIXED
// buffer: int sums[4]
#else
// buffer: write-only int sums[4]
#endif
// run: add_up(sums) global 4
// always: sums = i + 10
kernel void add_up(global int *sums) {
    int i = get_global_id(0);
    sums[i] = i;
    sums[i] += 10; // expect: access-mode
}
