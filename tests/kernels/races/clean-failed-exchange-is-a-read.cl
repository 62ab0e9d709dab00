// Only the winner reads the slot. The exchanges that fail write nothing, so they do not race with that read.
// options: -cl-std=CL3.0
// buffer: int slot[1] = -1
// buffer: int won[16]
// run: claim(slot, won) global 16 local 16
// result: won = i == 0
kernel void claim(global int *slot, global int *won) {
    int me = get_local_id(0);
    won[me] = atomic_cmpxchg(slot, me == 0 ? -1 : -2, me) == -1 && me == 0 ? *slot == me : 0;
}
// deoptimises: speculative code takes a failed compare-exchange for a write
