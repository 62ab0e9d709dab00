// buffer: int arrived[1] = 0
// buffer: int out[128]
// run: meet(arrived, out) global 128 local 64
kernel void meet(global int *arrived, global int *out) {
    local int count;
    if (get_local_id(0) == 0) atomic_inc(arrived);
#ifndef FIXED
    do {
        barrier(CLK_LOCAL_MEM_FENCE);
        if (get_local_id(0) == 0) count = atomic_add(arrived, 0);
        barrier(CLK_LOCAL_MEM_FENCE); // expect: hang
    } while (count < get_num_groups(0));
#endif
    out[get_global_id(0)] = 1;
}
