// buffer: int out[1]
// run: offset(out, 2, 1 << 23) global 1
// result: out = (1 << 24) + 1
kernel void offset(global int *out, int row, int pitch) {
#ifdef FIXED
    *out = row * pitch + 1;
#else
    *out = mad24(row, pitch, 1); // expect: undefined-arithmetic
#endif
}
