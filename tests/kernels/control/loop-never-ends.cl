// mention: never ends
// buffer: int out[1]
// run: halve(out, 10) global 1
kernel void halve(global int *out, int n) {
    int steps = 0;
    while (n > 0) { // expect: hang
#ifdef FIXED
        n /= 2;
#else
        n = (n + 1) / 2;
#endif
        steps++;
    }
    *out = steps;
}
