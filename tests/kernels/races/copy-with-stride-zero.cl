// buffer: int in[8] = i
// buffer: int out[8]
#ifdef FIXED
// run: gather(in, out, 1) global 8 local 8
#else
// run: gather(in, out, 0) global 8 local 8
#endif
// result: out = i
kernel void gather(global int *in, global int *out, int stride) {
    local int tile[8];
    event_t event = async_work_group_strided_copy(tile, in, 8, stride, 0); // expect: async-copy
    wait_group_events(1, &event);
    out[get_local_id(0)] = tile[get_local_id(0)];
}
