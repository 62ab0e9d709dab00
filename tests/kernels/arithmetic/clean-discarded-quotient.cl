// In OpenCL C a quotient by zero is only an unspecified value.
// deoptimises: the speculative tier checks the division itself
// buffer: int counts[8] = i % 3
// buffer: int out[8]
// run: average(counts, out) global 2
// result: out = i % 3 ? 12 / (i % 3) : 0
kernel void average(global const int4 *counts, global int4 *out) {
    int4 count = counts[get_global_id(0)];
    int4 unused = 1 % count, least = INT_MIN / (count - 1);
    out[get_global_id(0)] = select(least, count != 0 ? 12 / count : 0, (int4)-1);
}
// device: sample
