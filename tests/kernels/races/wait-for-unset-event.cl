// buffer: int in[64] = i
// buffer: int out[64]
// run: fetch(in, out) global 64 local 32
// result: out = i
kernel void fetch(global const int *in, global int *out) {
    local int tile[32];
    event_t events[2];
    events[0] = async_work_group_copy(tile, in + 32 * get_group_id(0), 32, 0);
#ifdef FIXED
    wait_group_events(1, events);
#else
    wait_group_events(2, events); // expect: async-copy
#endif
    out[get_global_id(0)] = tile[get_local_id(0)];
}
