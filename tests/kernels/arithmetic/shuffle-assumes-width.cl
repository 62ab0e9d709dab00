// options: -cl-std=CL3.0
// buffer: int values[64] = 100 - i
// buffer: int least[1] = 1000
// run: find_least(values, least) global 64 local 64
// result: least = 37
kernel void find_least(global const int *values, global int *least) {
#ifdef FIXED
    uint width = get_sub_group_size();
#else
    uint width = 64;
#endif
    int best = values[get_global_id(0)];
    for (uint distance = width / 2; distance > 0; distance /= 2) {
        int other = sub_group_shuffle_xor(best, distance); // expect: undefined-arithmetic
        if (other < best) best = other;
    }
    if (get_local_id(0) % width == 0) atomic_min(least, best);
}
