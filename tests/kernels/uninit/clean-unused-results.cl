// Work-items past the end compute with whatever the tile holds, and store nothing.
// buffer: float in[5] = i
// buffer: float out[5]
// run: roots(in, out, 5) global 8 local 8
// result: out = i
kernel void roots(global const float *in, global float *out, int n) {
    local float tile[8];
    int i = get_local_id(0);
    if (i < n) tile[i] = in[i];
    barrier(CLK_LOCAL_MEM_FENCE);
    float root = sqrt(fmax(tile[i] * tile[i], 0.0f));
    int whole = clamp((int)root, 0, 100);
    if (i < n) out[i] = whole;
}
