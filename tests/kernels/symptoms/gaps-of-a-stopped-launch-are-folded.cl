// buffer: int scores[4]
// buffer: int scored[1] = 0
// run: score(scores) global 4
// run: count(scores, scored) global 4
kernel void score(global int *scores) {
    if (get_global_id(0) == 2) __builtin_trap(); // expect: assertion
    scores[get_global_id(0)] = 1;
}

kernel void count(global const int *scores, global int *scored) {
    if (scores[get_global_id(0)]) atomic_inc(scored);
}
