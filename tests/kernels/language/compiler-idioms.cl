// buffer: int out[4]
// run: idioms(out, 7, 9) global 1
// result: out = {7, 9, 1, 7}
kernel void idioms(global int *out, int x, int y) {
    __asm__ volatile("" ::: "memory");
    __asm__("" : "+r"(x), "+r"(y) : "r"(x + y));
    out[0] = x;
    out[1] = y;
    out[2] = __builtin_fmodf(x, 3);
    out[3] = __builtin_llabs(-x);
}
