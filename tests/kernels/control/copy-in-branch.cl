// buffer: int in[8] = i
// run: stage(in) global 8 local 8
kernel void stage(global const int *in) {
    local int tile[8];
#ifndef FIXED
    if (get_local_id(0) == 0)
#endif
    {
        event_t copied = async_work_group_copy(tile, in, 8, 0); // expect: barrier-divergence
        wait_group_events(1, &copied);
    }
}
