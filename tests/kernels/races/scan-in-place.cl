// buffer: int data[8] = 1
// run: scan(data, local(32)) global 8 local 8
// result: data = i + 1
kernel void scan(global int *data, local int *tile) {
    int i = get_local_id(0);
    tile[i] = data[i];
    for (int step = 1; step < 8; step *= 2) {
        barrier(CLK_LOCAL_MEM_FENCE);
#ifdef FIXED
        int before = i >= step ? tile[i - step] : 0;
        barrier(CLK_LOCAL_MEM_FENCE);
        tile[i] += before;
#else
        if (i >= step) tile[i] += tile[i - step]; // expect: data-race
#endif
    }
    data[i] = tile[i];
}
