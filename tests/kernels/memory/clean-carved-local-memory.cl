// One local argument is cut into arrays of several types.
// buffer: float out[8]
// run: carve(out, local(8 * 20)) global 8 local 8
// result: out = 2 * (7 - i)
kernel void carve(global float *out, local char *pool) {
    int i = get_local_id(0), n = get_local_size(0);
    local float4 *vectors = (local float4 *)pool;
    local int *numbers = (local int *)(vectors + n);
    vectors[i] = i;
    numbers[i] = i;
    barrier(CLK_LOCAL_MEM_FENCE);
    out[i] = vectors[n - 1 - i].w + numbers[n - 1 - i];
}
