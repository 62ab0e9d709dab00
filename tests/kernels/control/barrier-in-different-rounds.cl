// Each work-item passes the barrier twice, but the even ones in other rounds than the odd ones.
// buffer: int out[8] = 0
// run: alternate(out, 4) global 8 local 8
// result: out = 2
// device: never, since rounds are not compared there
kernel void alternate(global int *out, int rounds) {
    int id = get_local_id(0);
    for (int round = 0; round < rounds; round++) {
        bool is_idle = (round + id) % 2;
        if (!is_idle) out[id]++;
#ifndef FIXED
        if (is_idle) continue;
#endif
        barrier(CLK_GLOBAL_MEM_FENCE); // expect: barrier-divergence
    }
}
