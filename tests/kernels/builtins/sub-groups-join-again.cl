// Work-items that diverge in a branch or a loop reconverge after it, and stay in lockstep across iterations.
// options: -cl-std=CL3.0
// buffer: int out[8 * 3]
// run: count(out) global 8 local 8
// result: out = i % 3 == 0 ? 4 + 8 : i % 3 == 1 ? (i / 3 % 4 + 1) * (8 - i / 3 % 4) + 2 : 8
int company(void) {
    return sub_group_non_uniform_reduce_add(1);
}

kernel void count(global int *out) {
    int i = get_global_id(0), met;
    if (i < 4) met = company();
    else met = company();
    out[3 * i] = met + company();
    met = 0;
    for (int round = 0;;) {
        if (round++ > i % 4) break;
        met += company();
        if (round <= i % 4) continue;
        met += company();
    }
    out[3 * i + 1] = met;
    out[3 * i + 2] = company();
}
