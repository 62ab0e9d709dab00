// mention: a launch of its own
// buffer: int cells[16] = i
// run: rotate_twice(cells) global 16 local 8
kernel void rotate_twice(global int *cells) {
    int i = get_global_id(0);
    for (int step = 0; step < 2; step++) {
        int next = cells[(i + 1) % 16]; // expect: data-race
        barrier(CLK_GLOBAL_MEM_FENCE);
        cells[i] = next; // expect: data-race
        barrier(CLK_GLOBAL_MEM_FENCE);
    }
}
