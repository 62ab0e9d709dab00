// A dropped out-of-bounds write causes no uninitialised-value finding later.
// buffer: int out[1]
// run: fill(out, 1) global 1
kernel void fill(global int *out, int first) {
    int table[3][4];
    for (int i = 0; i < 8; i++) table[first][i] = i; // expect: out-of-bounds
    *out = table[first + 1][first] + 1;
}
