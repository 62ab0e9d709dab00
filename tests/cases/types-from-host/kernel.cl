#pragma OPENCL EXTENSION cl_khr_fp64 : enable

kernel void twice(global const float *in, global float *out) {
    out[get_global_id(0)] = 2 * in[get_global_id(0)];
}

kernel void gather(global const int *indices, global float *out) {
    out[get_global_id(0)] = indices[get_global_id(0)] % 5;
}

/* The values are computed with only after a copy through local memory. */
kernel void total(global const double *in, global float *out) {
    local double tile[16];
    tile[get_local_id(0)] = in[get_global_id(0)];
    barrier(CLK_LOCAL_MEM_FENCE);
    out[get_global_id(0)] = tile[0] + tile[15];
}

kernel void scale(float factor, global float *out) {
    out[get_global_id(0)] = factor * get_global_id(0);
}
