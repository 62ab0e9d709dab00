// buffer: int out[5]
// run: flat(out, 1, 5) global 1
// result: out = {5, 9, 9, 9, 9}
kernel void flat(global int *out, int y, int far) {
    local int table[4][4];
    for (int i = 0; i < 16; i++) table[0][i] = i;
    local int *row = table[y];
    out[0] = table[0][far];
    out[1] = row[far];
    out[2] = (&table[y][0])[far];
    out[3] = vload4(0, &table[y][far - 3]).w;
    out[4] = *(&table[y][4] + 1);
}
