// mention: a group has 64 work-items
// buffer: int data[64] = i
#ifdef FIXED
// run: stage(data) global 64 local 32
#else
// run: stage(data) global 64 local 64
#endif
kernel void stage(global int *data) {
    local int tile[32];
    tile[get_local_id(0)] = data[get_global_id(0)]; // expect: out-of-bounds
    barrier(CLK_LOCAL_MEM_FENCE);
    data[get_global_id(0)] = tile[get_local_id(0) % 32];
}
