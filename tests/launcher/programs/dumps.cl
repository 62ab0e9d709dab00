kernel void each_type(global char *small, global uchar4 *lanes, global float *floats, global double *doubles,
                      global int *bits, global void *bytes, constant short *table, global long *sums,
                      local int *scratch, int2 step, global int *absent, global char *signs,
                      global float *sizes, float3 scale, local float *ignored, sampler_t sampler) {
    size_t i = get_global_id(0) + 2 * get_global_id(1);
    scratch[get_local_id(0)] = table[i];
    sums[i] = (long)scratch[get_local_id(0)] * step.x - step.y + (absent ? 1 : 0);
    doubles[i] /= 3;
    sizes[i] = scale.z * get_work_dim();
    if (i == 0) printf("step %d\n", step.x);
}
