// buffer: int out[8]
// run: emit(out) global 8 local 8
// result: out = i
kernel void emit(global int *out) {
    local int tile[8];
    tile[get_local_id(0)] = get_local_id(0);
#ifdef FIXED
    barrier(CLK_LOCAL_MEM_FENCE);
#endif
    event_t copied = async_work_group_copy(out, tile, 8, 0); // expect: data-race
    wait_group_events(1, &copied);
}
