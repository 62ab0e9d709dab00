// mention: -1 computed as an unsigned number
// buffer: int in[8] = i
// buffer: int out[8]
// run: shift(in, out) global 8
// result: out = i ? i - 1 : 0
kernel void shift(global const int *in, global int *out) {
    uint i = get_global_id(0);
#ifdef FIXED
    uint left = i ? i - 1 : 0;
#else
    uint left = max(i - 1, 0u);
#endif
    out[i] = in[left]; // expect: out-of-bounds
}
