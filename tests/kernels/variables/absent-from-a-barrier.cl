// The values are those of the work-item that has left the loop.
// buffer: int counts[4] = {3, 3, 2, 3}
// run: repeat(counts) global 4 local 4
// mention: round = 2, count = 2
kernel void repeat(global const int *counts) {
    int count = counts[get_local_id(0)];
    for (int round = 0; round < count; round++)
        barrier(CLK_LOCAL_MEM_FENCE); // expect: barrier-divergence
}
