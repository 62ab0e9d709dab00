// buffer: ushort halves[12] = 0
// buffer: float back[6]
// run: store_and_load(halves, back, 1.0001f) global 1
// result: halves = {0x3C00, 0x3C01, 0xBC01, 0x4000, 0x4200, 0x4400, 0, 0, 0x7BFF, 0xBC00, 0, 0}
// result: back = {2, 3, 4, 65504, -1, 0}
kernel void store_and_load(global half *halves, global float *back, float above_one) {
    vstore_half(above_one, 0, halves);
    vstore_half_rtp(above_one, 1, halves);
    vstore_half_rtn(-(double)above_one, 2, halves);
    vstore_half3((float3)(2, 3, 4), 1, halves);
    vstorea_half3_rtz((float3)(1e9f, -above_one, 1e-9f), 2, halves);
    vstore3(vload_half3(1, halves), 0, back);
    vstore3(vloada_half3(2, halves), 1, back);
}
