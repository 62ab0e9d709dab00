// options: -cl-std=CL3.0
// buffer: int slot[1] = 0
// buffer: int seen[1]
// run: claim(slot, seen) global 2 local 2
kernel void claim(global int *slot, global int *seen) {
#ifdef FIXED
    int guess = 5;
#else
    int guess = 0;
#endif
    if (get_local_id(0) == 0) *seen = *slot; // expect: data-race
    else atomic_cmpxchg(slot, guess, 1); // expect: data-race
}
// deoptimises: speculative code takes a failed compare-exchange for a write
