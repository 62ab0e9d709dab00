// buffer: int far[4] = {0, 5, 0x7fffffff, 9}
// buffer: long least[4] = i == 3 ? -0x7fffffffffffffff - 1 : i
// buffer: int out[12] = 0
// run: relax(far, least, out, 7) global 4
// result: out = {1, 0, 0, 0, 1, 1, 1, 1, 0, 1, 1, 0}
#ifdef FIXED
#define WIDE(x) (long)(x)
#define NEGATED(x) sub_sat(0L, x) - (x < 0 ? LONG_MAX : 0)
#else
#define WIDE(x) (x)
#define NEGATED(x) -(x)
#endif
kernel void relax(global const int *far, global const long *least, global int *out, int step) {
    int i = get_global_id(0);
    if (WIDE(far[i]) + step < 10) out[i] = 1; // expect: undefined-arithmetic
    out[4 + i] = WIDE(-step) - far[i] < 0 ? 1 : 0; // expect: undefined-arithmetic
    if (NEGATED(least[i]) < 0) out[8 + i] = 1; // expect: undefined-arithmetic
}
