// buffer: int in[8] = i
// run: stage(in, 8) global 1
kernel void stage(global const int *in, int n) {
    local int tile[8];
    int count;
    if (n < 8) count = n;
#ifdef FIXED
    else count = 8;
#endif
    event_t copied = async_work_group_copy(tile, in, count, 0); // expect: uninitialized
    wait_group_events(1, &copied);
}
