// A variable is uninitialised again in each iteration of its loop.
// buffer: int out[2]
// run: repeat(out) global 1
// result: out = 5
kernel void repeat(global int *out) {
#ifdef FIXED
    int kept;
#endif
    for (int round = 0; round < 2; round++) {
#ifndef FIXED
        int kept;
#endif
        if (round == 0) kept = 5;
        out[round] = kept; // expect: uninitialized
    }
}
