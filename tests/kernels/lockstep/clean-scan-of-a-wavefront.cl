// Wavefronts follow the linear local id, so the second has 56 work-items. The result needs no check to be right.
// clsan: --imitate amd --checks none
// buffer: int values[120] = 1
// run: scan(values) global 5,4,6 local 5,4,6
// result: values = i % 64 + 1
kernel void scan(global int *values) {
    int i = get_local_id(0) + 5 * (get_local_id(1) + 4 * get_local_id(2));
    for (int distance = 1; distance <= i % 64; distance *= 2) values[i] += values[i - distance];
}
// deoptimises: speculative code does not run in lockstep
// device: never, it imitates a device
