// buffer: int data[8] = i
// run: sum(data, 6) global 8 local 8
int group_sum(local int *tile, int own) {
    tile[get_local_id(0)] = own;
    barrier(CLK_LOCAL_MEM_FENCE); // expect: barrier-divergence
    int sum = 0;
    for (int i = 0; i < get_local_size(0); i++) sum += tile[i];
    return sum;
}

kernel void sum(global int *data, int n) {
    local int tile[8];
    int i = get_global_id(0);
#ifdef FIXED
    data[i] = group_sum(tile, i < n ? data[i] : 0);
#else
    if (i < n) data[i] = group_sum(tile, data[i]);
#endif
}
