// buffer: int out[8]
// run: choose(out) global 8
// result: out = i % 2 ? 3 * i + 1 : i + 1
void lend(int **place, int *spare, int value) {
    int own = value;
    *spare = own;
#ifdef FIXED
    *place = spare;
#else
    *place = &own;
#endif
}

kernel void choose(global int *out) {
    int i = get_global_id(0), one = 1, spare, *chosen = &one, *lent;
#ifdef FIXED
    int odd[2];
#endif
    if (i % 2) {
#ifndef FIXED
        int odd[2];
#endif
        odd[1] = 2 * i + 1;
        chosen = odd + 1;
    }
    out[i] = *chosen; // expect: use-after-free
    lend(&lent, &spare, i);
    out[i] += *lent; // expect: use-after-free
}
