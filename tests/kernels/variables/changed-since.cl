// `row` has moved on when the index is used, and `shift` has not.
// buffer: int out[16] = 0
// buffer: int rows[4] = {0, 1, 2, 7}
// run: place(out, rows) global 4 local 4
// mention: start = 29, row = 7 (an earlier value), shift = 1
kernel void place(global int *out, global const int *rows) {
    int row = rows[get_global_id(0)];
    int shift = rows[1];
    int start = row * 4 + shift;
    row += 100;
    out[start] = row; // expect: out-of-bounds
}
