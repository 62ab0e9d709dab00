// buffer: int out[64] = 1
// buffer: int copy[64]
// run: fill(out, copy) global 64
// result: out = i + 2
// result: copy = i + 2
kernel void fill(global int4 *out, global int *copy) {
    int i = get_global_id(0);
    out[i / 4][i % 4] += i;
    out[i / 4][i % 4]++;
    int3 mine = 0;
    mine[i % 3] = out[i / 4][i % 4];
    copy[i] = mine[i % 3] + mine[(i + 1) % 3];
}
