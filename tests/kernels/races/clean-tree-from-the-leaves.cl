// The second child to arrive at a node goes on to its parent.
// buffer: int sums[32]
// buffer: int visits[16] = 0
// run: climb(sums, visits) global 16 local 4
// result: visits = i ? 2 : 0
kernel void climb(global int *sums, global int *visits) {
    int node = 16 + get_global_id(0);
    sums[node] = 1;
    for (node /= 2; node > 0; node /= 2) {
        mem_fence(CLK_GLOBAL_MEM_FENCE);
        if (atomic_inc(visits + node) == 0) return;
        sums[node] = sums[2 * node] + sums[2 * node + 1];
    }
}
