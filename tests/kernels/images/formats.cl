// Each colour is written, then read back after the format has rounded it.
// image: uchar srgb[1] sRGBA UNORM_INT8
// image: ushort halves[1] RG HALF_FLOAT
// image: short signs[1] A SNORM_INT16
// image: uchar grey[1] LUMINANCE UNORM_INT8
// image: ushort depth[1,1] DEPTH UNORM_INT16
// buffer: float out[17]
// options: -cl-std=CL3.0
// run: round_trip(srgb, halves, signs, grey, depth, out) global 1
// result: srgb = {255, 188, 0, 0}
// result: halves = {0x4000, 0x3800}
// result: signs = -32768
// result: out = {1, 0.50288646f, 0, 0, 2, 0.5f, 0, 1, 0, 0, 0, -1, 1, 1, 1, 1, 0.2f}
float4 there_and_back(read_write image1d_t image) {
    write_imagef(image, 0, (float4)(2, 0.5f, NAN, -3));
    atomic_work_item_fence(CLK_IMAGE_MEM_FENCE, memory_order_acq_rel, memory_scope_work_item);
    return read_imagef(image, 0);
}

kernel void round_trip(read_write image1d_t srgb, read_write image1d_t halves, read_write image1d_t signs,
                       read_write image1d_t grey, read_write image2d_depth_t depth, global float *out) {
    vstore4(there_and_back(srgb), 0, out);
    vstore4(there_and_back(halves), 1, out);
    vstore4(there_and_back(signs), 2, out);
    vstore4(there_and_back(grey), 3, out);
    write_imagef(depth, (int2)0, 0.2f);
    atomic_work_item_fence(CLK_IMAGE_MEM_FENCE, memory_order_acq_rel, memory_scope_work_item);
    out[16] = read_imagef(depth, (int2)0);
}
// device: never, since PoCL lacks some of these image formats
