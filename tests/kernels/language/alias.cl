// buffer: int out[1]
// run: both(out) global 1
// result: out = 14
int twice(int x) { return 2 * x; }
int doubled(int x) __attribute__((alias("twice")));

kernel void both(global int *out) { *out = doubled(7); }
