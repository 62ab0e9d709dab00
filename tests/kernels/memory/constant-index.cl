// Compilers fold this address, and some versions then lose the array.
// buffer: float out[1]
// run: last(out) global 1
constant float weights[3] = {1, 2, 1};

kernel void last(global float *out) {
    local float shared[4];
    float own[2] = {1, 2};
#ifdef FIXED
    shared[3] = 1;
    *out = own[1] + weights[2];
#else
    shared[4] = 1; // expect: out-of-bounds
    own[2] = 1; // expect: out-of-bounds
    *out = weights[3]; // expect: out-of-bounds
#endif
}
