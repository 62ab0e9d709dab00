// buffer: int in[64] = i
// buffer: int out[16]
// run: fold(in, out) global 16 local 8
// result: out = 4 * (i / 8 * 32 + 7 - i % 8) + 48
kernel void fold(global const int *in, global int *out) {
    local int tiles[2][8];
    in += 32 * get_group_id(0);
    event_t coming = async_work_group_copy(tiles[0], in, 8, 0);
    int sum = 0;
    for (int round = 0; round < 4; round++) {
        wait_group_events(1, &coming);
        if (round < 3) coming = async_work_group_copy(tiles[~round & 1], in + 8 * (round + 1), 8, 0);
        sum += tiles[round & 1][7 - get_local_id(0)];
        barrier(CLK_LOCAL_MEM_FENCE);
    }
    out[get_global_id(0)] = sum;
}
