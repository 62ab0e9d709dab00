// mention: equally often
// buffer: int data[20] = 1
// run: sweep(data, 20) global 8 local 8
kernel void sweep(global int *data, int n) {
#ifdef FIXED
    for (int start = 0; start < n; start += get_local_size(0)) {
        int i = start + get_local_id(0);
#else
    for (int i = get_local_id(0); i < n; i += get_local_size(0)) {
#endif
        if (i < n) data[i]++;
        barrier(CLK_GLOBAL_MEM_FENCE); // expect: barrier-divergence
    }
}
// device: sample
