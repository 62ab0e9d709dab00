// Loop iterations that look alike but make progress, in memory or in a variable, are not a livelock.
// buffer: int next[4] = {1, 2, 3, 0}
// buffer: int left[1] = 300000
// run: toil(next, left) global 1
// result: left = 1
kernel void toil(global const int *next, global int *left) {
    while (atomic_dec(left) > 1) {}
    int at = 0, counts[2] = {0, 0};
    while (counts[at & 1]++ < 150000) at = next[at];
    *left = at == 0;
}
