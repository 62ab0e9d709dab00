// Each suppression matches the first occurrence of a cause, and not the second.
// suppress: source = "if (best[i]) out[i] = 1;"
// suppress: message = "*before the start*"
// buffer: int best[8]
// buffer: int out[8] = 0
// run: keep(best, out) global 8
kernel void keep(global const int *best, global int *out) {
    int i = get_global_id(0);
    if (best[i]) out[i] = 1;
    if (best[7 - i]) out[i] = 2; // expect: uninitialized
    out[i == 0 ? -1 : i == 7 ? 8 : i] = 3; // expect: out-of-bounds
}
