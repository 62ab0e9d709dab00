// image: read-only float volume[2,2,2] R FLOAT = i
// image: read-only float layers[2,1,3] R FLOAT array = i
// image: write-only uint copy[2,2,2] R UNSIGNED_INT32
// buffer: float out[6]
// run: inspect(volume, layers, copy, out) global 2,2,2
// result: copy = i
// result: out = {3.5f, 2.5f, 4, 1, 1, 222}
#pragma OPENCL EXTENSION cl_khr_3d_image_writes : enable
float centre(read_only image3d_t volume, sampler_t sampler) {
    return read_imagef(volume, sampler, (float4)0.5f).x;
}

kernel void inspect(read_only image3d_t volume, read_only image2d_array_t layers, write_only image3d_t copy,
                    global float *out) {
    const sampler_t blend = CLK_NORMALIZED_COORDS_TRUE | CLK_ADDRESS_CLAMP_TO_EDGE | CLK_FILTER_LINEAR;
    int4 at = (int4)(get_global_id(0), get_global_id(1), get_global_id(2), 0);
    write_imageui(copy, at, convert_uint4(read_imagef(volume, at)));
    if (any(at != 0)) return;
    out[0] = centre(volume, blend);
    out[1] = read_imagef(layers, blend, (float4)(0.5f, 0.5f, 1.2f, 0)).x;
    out[2] = read_imagef(layers, blend, (float4)(0, 0, 99, 0)).x;
    out[3] = get_image_channel_order(volume) == CLK_R;
    out[4] = get_image_channel_data_type(copy) == CLK_UNSIGNED_INT32;
    out[5] = dot(convert_float4(get_image_dim(volume)), (float4)(100, 10, 1, 7));
}
