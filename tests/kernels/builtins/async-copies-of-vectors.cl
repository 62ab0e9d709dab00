// Triples are copied as fours, and one event can stand for several copies.
// buffer: short in[16] = i
// buffer: short out[16] = -1
// run: swap_halves(in, out) global 2 local 2
// result: out = (i + 8) % 16
kernel void swap_halves(global const short3 *in, global short3 *out) {
    local short3 tile[4];
    event_t both = async_work_group_copy(tile, in + 2, 2, 0);
    both = async_work_group_copy(tile + 2, in, 2, both);
    wait_group_events(1, &both);
    event_t copies[2] = {async_work_group_copy(out, tile, 4, 0), async_work_group_copy(out, tile, 0, 0)};
    wait_group_events(2, copies);
}
