// buffer: ushort halves[4] = {0x3C00, 0x4000, 0x7BFF, 0x0001}
// buffer: float out[7]
// run: compute(halves, (cl_half)0x4200, out) global 1
// result: out = {5, INFINITY, 2048, 0.333251953125f, 1, 0x1p-23f, 6}
#pragma OPENCL EXTENSION cl_khr_fp16 : enable
constant half2 weights = (half2)(2.0h, 4.0h);

kernel void compute(global half4 *halves, half three, global float *out) {
    half4 h = *halves;
    out[0] = h.y + three;
    out[1] = h.z * h.y;
    out[2] = (half)2048 + h.x;
    out[3] = h.x / three;
    out[4] = -h.x < h.w;
    h.w += h.w;
    out[5] = h.w;
    out[6] = dot(weights, (half2)h.x);
}
