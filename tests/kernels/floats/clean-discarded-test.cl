// deoptimises: speculative code stops at any comparison of a computed NaN
// options: -cl-fast-relaxed-math
// buffer: float in[4] = i - 2
// buffer: int out[4]
// run: roots(in, out) global 1
// result: out = {0, 0, -1, -1}
kernel void roots(global const float4 *in, global int4 *out) {
    *out = (*in >= 0) & (sqrt(*in) < 5);
}
