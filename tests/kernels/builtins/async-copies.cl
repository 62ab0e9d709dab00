// buffer: int in[32] = i
// buffer: int out[24] = -1
// run: regroup(in, out) global 4 local 4
// result: out = i % 3 ? -1 : i / 3 * 4
kernel void regroup(global const int *in, global int *out) {
    local int tile[8];
    prefetch(in, 32);
    event_t gathered = async_work_group_strided_copy(tile, in, 8, 4, 0);
    wait_group_events(1, &gathered);
    event_t scattered = async_work_group_strided_copy(out, tile, 8, 3, 0);
    wait_group_events(1, &scattered);
}
