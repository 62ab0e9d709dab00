// buffer: int out[2] = 12
// run: nand(out) global 1
// result: out = ~(12 & 6)
kernel void nand(global int *out) {
    local int own;
    own = out[1];
    __sync_fetch_and_nand(out, 6);
    __sync_fetch_and_nand(&own, 6);
    out[1] = own;
}
