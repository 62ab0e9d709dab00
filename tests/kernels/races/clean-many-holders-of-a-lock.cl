// Each holder's store ends the release sequence of the one before, and yet all see what the first has written.
// options: -cl-std=CL3.0
// buffer: int lock[1] = 0
// buffer: int state[2] = 0
// run: take_turns(lock, state) global 30000 local 1
// result: state = {1, 30000}
kernel void take_turns(global atomic_flag *lock, global int *state) {
    while (atomic_flag_test_and_set_explicit(lock, memory_order_acquire)) {}
    if (state[0] == 0) state[0] = 1;
    state[1] += state[0];
    atomic_flag_clear_explicit(lock, memory_order_release);
}
