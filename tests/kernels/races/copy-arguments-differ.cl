// mention: get_group_id
// buffer: int in[32] = i
// buffer: int out[16]
// run: stage(in, out) global 16 local 8
// result: out = i
kernel void stage(global const int *in, global int *out) {
    local int tile[8];
#ifdef FIXED
    size_t start = 8 * get_group_id(0);
#else
    size_t start = get_global_id(0);
#endif
    event_t copied = async_work_group_copy(tile, in + start, 8, 0); // expect: async-copy
    wait_group_events(1, &copied);
    out[get_global_id(0)] = tile[get_local_id(0)];
}
