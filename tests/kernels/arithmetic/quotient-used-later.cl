// buffer: int counts[4] = {1, 0, 2, 3}
// buffer: int out[64] = 0
// image: int picture[4,1] RGBA SIGNED_INT32
// run: use(counts, out, picture, 5) global 4
typedef struct { int parts[16]; } Row;
kernel void use(global const int *counts, global Row *out, write_only image2d_t picture, int slot) {
    int i = get_global_id(0);
    Row row = {{0}};
    row.parts[slot] = 10 / counts[i]; // expect: division-by-zero
    out[i] = row;
    int lane = 20 / counts[i]; // expect: division-by-zero
    write_imagei(picture, (int2)(i, 0), (int4)(1, lane, 1, 1));
    int shown = 30 % counts[i]; // expect: division-by-zero
    if (i == 1) printf("%.0d", shown);
}
