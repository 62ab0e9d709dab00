// options: -cl-std=CL3.0
// buffer: int skew[12]
// run: addresses(skew) global 4 local 2
// result: skew = 0
constant char before[3] = {1};
constant char table[3] __attribute__((aligned(512))) = {2};

kernel void addresses(global int *skew) {
    local char first[5], tile[5] __attribute__((aligned(1024)));
    char small[3], own[3] __attribute__((aligned(256)));
    int i = get_global_id(0);
    small[i % 3] = first[get_local_id(0)] = before[i % 3];
    barrier(CLK_LOCAL_MEM_FENCE);
    skew[3 * i] = (size_t)own % 256;
    skew[3 * i + 1] = (size_t)tile % 1024;
    skew[3 * i + 2] = (size_t)table % 512;
}
