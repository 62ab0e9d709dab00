// buffer: int in[20] = i
// run: stage(in, 20) global 32 local 16
kernel void stage(global const int *in, int n) {
    local int tile[16];
    int start = 16 * get_group_id(0), count = 16;
#ifdef FIXED
    count = min(count, n - start);
#endif
    event_t copied = async_work_group_copy(tile, in + start, count, 0); // expect: out-of-bounds
    wait_group_events(1, &copied);
}
