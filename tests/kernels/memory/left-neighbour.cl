// mention: goes down to -1
// buffer: int in[8] = i
// buffer: int steps[8]
// run: differences(in, steps) global 8
// always: steps = i > 0
kernel void differences(global const int *in, global int *steps) {
    int i = get_global_id(0), left = i - 1;
#ifdef FIXED
    left = max(left, 0);
#endif
    steps[i] = in[i] - in[left]; // expect: out-of-bounds
}
