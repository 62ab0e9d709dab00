// The other kernel of the program still runs.
// buffer: int out[1]
// run: iterate(out, 5) global 1
// always: out = 120
#ifndef FIXED
// run: recurse(out, 5) global 1
#endif
int factorial(int n) {
    return n < 2 ? 1 : n * factorial(n - 1); // expect: unsupported
}

kernel void recurse(global int *out, int n) {
    *out = factorial(n);
}

kernel void iterate(global int *out, int n) {
    for (*out = 1; n > 1; n--) *out *= n;
}
