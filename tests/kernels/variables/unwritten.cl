// An unwritten variable reads as 0, which must not be given as its value.
// buffer: int out[8] = 0
// run: pick(out, 5) global 8 local 8
// mention: slot = undefined, i = 5
kernel void pick(global int *out, int count) {
    int i = get_global_id(0);
    int slot;
    if (i < count) slot = 0;
    out[slot + i] = 1; // expect: uninitialized
}
