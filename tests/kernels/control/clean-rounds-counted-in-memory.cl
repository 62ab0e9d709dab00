// Private state is the same in every iteration, and only memory shows the loop's progress.
// buffer: int rounds[1] = 0
// run: count(rounds) global 4 local 4
// result: rounds = {20000}
kernel void count(global int *rounds) {
    while (rounds[0] < 20000) {
        barrier(CLK_GLOBAL_MEM_FENCE);
        if (get_local_id(0) == 0) rounds[0]++;
        barrier(CLK_GLOBAL_MEM_FENCE);
    }
}
