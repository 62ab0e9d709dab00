// The quotient is reported after the loop, with the values of the round that made it.
// buffer: int sizes[4] = {4, 0, 2, 1}
// buffer: int out[1]
// run: shares(sizes, out, 4, 100) global 1
// mention: total = 100, size = 0, i = 1
kernel void shares(global const int *sizes, global int *out, int count, int total) {
    int sum = 0;
    for (int i = 0; i < count; i++) {
        int size = sizes[i];
        sum += total / size; // expect: division-by-zero
    }
    *out = sum;
}
