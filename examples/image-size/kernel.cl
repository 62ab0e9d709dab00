kernel void brightness(read_only image2d_t photo, global float *out) {
    int x = get_global_id(0), y = get_global_id(1);
#ifdef FIXED
    float4 colour = read_imagef(photo, (int2)(x, y));
#else
    // expect next: image-bounds
    float4 colour = read_imagef(photo, (int2)(y, x));
#endif
    out[y * get_global_size(0) + x] = dot(colour.xyz, (float3)(0.3f, 0.6f, 0.1f));
}
