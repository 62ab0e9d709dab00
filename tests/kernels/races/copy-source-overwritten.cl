// mention: still reading
// buffer: int out[16]
// run: emit(out) global 8 local 8
// result: out = i / 8
kernel void emit(global int *out) {
    local int tile[8];
    event_t copies[2];
    for (int round = 0; round < 2; round++) {
        tile[get_local_id(0)] = round; // expect: async-copy
        barrier(CLK_LOCAL_MEM_FENCE);
        copies[round] = async_work_group_copy(out + 8 * round, tile, 8, 0);
#ifdef FIXED
        wait_group_events(1, copies + round);
    }
#else
    }
    wait_group_events(2, copies);
#endif
}
