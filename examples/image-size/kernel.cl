kernel void brightness(read_only image2d_t photo, global float *out) {
    int2 at = (int2)(get_global_id(0), get_global_id(1));
    out[at.y * get_global_size(0) + at.x] = dot(read_imagef(photo, at).xyz, (float3)(0.3f, 0.6f, 0.1f));
}
