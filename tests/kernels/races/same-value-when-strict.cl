// clsan: --strict
// mention: the same value
// buffer: int found[1] = 0
// run: search(found) global 8
// always: found = 1
kernel void search(global int *found) {
#ifdef FIXED
    atomic_or(found, 1);
#else
    *found = 1; // expect: data-race
#endif
}
