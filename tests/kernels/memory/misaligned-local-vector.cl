// mention: vloadn
// buffer: float out[4]
// run: window(out, local(32)) global 1
// result: out = i + 1
kernel void window(global float4 *out, local float *row) {
    for (int i = 0; i < 8; i++) row[i] = i;
#ifdef FIXED
    *out = vload4(0, row + 1);
#else
    *out = *(local float4 *)(row + 1); // expect: misaligned
#endif
}
// device: sample
