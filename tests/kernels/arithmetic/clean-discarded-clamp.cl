// deoptimises: speculative code first stops at any reversed bounds, and then follows the result to its uses
// buffer: int counts[256] = i
// buffer: int out[256]
// run: last(counts, out) global 256 local 4
// result: out = {-1, 0, 1, 2}
kernel void last(global const int *counts, global int *out) {
    int i = get_global_id(0), count = counts[i];
    out[i] = select(clamp(7, 0, count - 1), -1, count == 0);
}
