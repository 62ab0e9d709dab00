// mention: second buffer
// buffer: int heat[18] = i
// buffer: int next[18] = 0
#ifdef FIXED
// run: smooth(heat, next) global 16 local 4 offset 1
#else
// run: smooth(heat, heat) global 16 local 4 offset 1
#endif
kernel void smooth(global const int *in, global int *out) {
    int i = get_global_id(0);
    out[i] = (in[i - 1] + in[i + 1]) / 2; // expect: data-race
}
