// Barriers may stand in any branch or loop that the whole group takes alike.
// buffer: int data[32] = 1
// run: settle(data) global 32 local 8
// result: data = i < 8 ? 1 : i < 16 ? 2 : i < 24 ? 4 : 8
kernel void settle(global int *data) {
    local int tile[8], rounds;
    int i = get_local_id(0);
    if (get_group_id(0) == 0) return;
    if (i == 0) rounds = get_group_id(0);
    tile[i] = data[get_global_id(0)];
    for (;;) {
        barrier(CLK_LOCAL_MEM_FENCE);
        int left = rounds, sum = tile[i] + tile[7 - i];
        if (left == 0) break;
        barrier(CLK_LOCAL_MEM_FENCE);
        tile[i] = sum;
        switch (i) {
        case 0: rounds = left - 1; break;
        default: continue;
        }
    }
    data[get_global_id(0)] = tile[i];
}
// device: sample
