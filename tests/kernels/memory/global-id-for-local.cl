// mention: index it with `get_local_id`
// buffer: int data[16] = i
// run: stage(data) global 16 local 8
kernel void stage(global const int *data) {
    local int tile[8];
#ifdef FIXED
    tile[get_local_id(0)] = data[get_global_id(0)];
#else
    tile[get_global_id(0)] = data[get_global_id(0)]; // expect: out-of-bounds
#endif
}
