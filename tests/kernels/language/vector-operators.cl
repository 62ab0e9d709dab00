// buffer: int out[28]
// run: operate(out, 33) global 1
// result: out = {2, 4, 6, 8, 0, -1, -1, 0, 4, 2, 3, 1, 1, 9, 3, 9, -1, 0, 0, 0, 0x04030201, 4, 16, 3, -2, 0, 2, 4}
kernel void operate(global int4 *out, int count) {
    int4 v = (int4)(1, 2, 3, 4), w = v;
    out[0] = v << count;
    out[1] = v > 1 && v < 4;
    w.xw = w.wx;
    out[2] = w;
    v.odd = 9;
    out[3] = v;
    out[4] = !(v - 1);
    out[5] = (int4)(as_int((uchar4)(1, 2, 3, 4)), vec_step(int3), sizeof(float3), v[count - 31]);
    out[6] = convert_int4(((char8)(-2, 0, 0, 0, 2, 0, 4, 0)).even % (char)5);
}
