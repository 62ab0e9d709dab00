// All make three calls: some one and then two, the others two and then one.
// options: -cl-std=CL3.0
// buffer: int out[8] = 0
// run: ragged(out) global 8 local 8
// result: out = 24
kernel void ragged(global int *out) {
    int id = get_local_id(0);
    for (int row = 0; row < 2; row++) {
        int length = 1 + row;
#ifndef FIXED
        if (id >= 4) length = 2 - row;
#endif
        for (int column = 0; column < length; column++)
            out[id] += sub_group_reduce_add(1); // expect: barrier-divergence
    }
}
