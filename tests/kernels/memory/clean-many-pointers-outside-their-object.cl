// More pointers than any table would hold are stored while they point far outside their buffer.
// options: -cl-std=CL2.0
// buffer: int values[4] = i
// buffer: ulong slots[70000]
// buffer: int out[1] = 0
// run: keep(values, slots, out, 70000) global 1
// result: out = 70000
kernel void keep(global int *values, global ulong *memory, global int *out, int count) {
    global int *global *slots = (global int *global *)memory;
    for (int i = 0; i < count; i++) slots[i] = values + 100000 + i;
    for (int i = 0; i < count; i++) *out += slots[i][1 - 100000 - i];
}
