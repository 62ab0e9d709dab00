// In clsan's schedule the writer draws the first ticket, and the others discard what they read. Any may draw it.
// buffer: int state[2] = 0
// run: pick(state) global 8 local 8
// result: state = {8, 1}
kernel void pick(global int *state) {
    local int shared;
    if (get_local_id(0) == 0) shared = 1; // expect: data-race
#ifdef FIXED
    barrier(CLK_LOCAL_MEM_FENCE);
#endif
    int ticket = atomic_inc(state);
    int seen = shared; // expect: data-race
    if (ticket == 0) state[1] = seen;
}
