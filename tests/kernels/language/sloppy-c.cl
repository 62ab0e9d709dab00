// Drivers only warn about these, and newer versions of clang would refuse them.
// buffer: int out[3]
// run: sloppy(out, 5) global 1
// result: out = {1, 7, 5}
seven(void) { return 7; }

kernel void sloppy(global int *out, int x) {
    global float *untyped = out + 2;
    out[0] = 0 < x <= 3;
    out[1] = seven();
    *untyped = as_float(x);
}
