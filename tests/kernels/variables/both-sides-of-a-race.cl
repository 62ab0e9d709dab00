// The race is known only once the store is done, and by then `round` has moved on. Of the earlier work-item only what
// follows from its id is known.
// buffer: int out[16] = 0
// run: spread(out, 2, 3) global 4 local 1
// mention: values of work-item 1: first = 2, round = 0, i = 1, stride = 2
// mention: values of work-item 0: first = 0, i = 0, stride = 2
kernel void spread(global int *out, int stride, int rounds) {
    int i = get_global_id(0);
    int first = i * stride;
    for (int round = 0; round < rounds; round++)
        out[first + round] = i + 1; // expect: data-race
}
