// A device only notices the divisions, and the first and last groups that make one discard it.
// buffer: int counts[300032] = 0
// run: average(counts) global 300032 local 64
kernel void average(global int *counts) {
    size_t i = get_global_id(0);
    counts[i] = select(0, 12 / counts[i], i == 150000); // expect: division-by-zero
}
// device: sample
