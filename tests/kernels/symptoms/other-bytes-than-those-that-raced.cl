// suppress: kind = "data-race"
// buffer: int state[10]
// run: mark(state) global 8
kernel void mark(global int *state) {
    state[0] = get_global_id(0);
    if (state[1]) state[2 + get_global_id(0)] = 1; // expect: uninitialized
}
