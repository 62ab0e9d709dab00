// Built-ins that mix lanes must not report uninitialised lanes that do not reach the result.
// buffer: float out[20]
// run: mix_lanes(out, 5) global 1
// result: out = {2, 3, 1, 1, 6, 3, 7, 1, -3, 6, -3, 0, 32, 5, 1, 0, 1, 2, 30, 40}
kernel void mix_lanes(global float4 *out, uint five) {
    float4 p, q = (float4)(4, 5, 6, 7), partial;
    p.xyz = (float3)(1, 2, 3);
    partial.hi = (float2)(30, 40);
    out[0] = shuffle(p, (uint4)(five, 2, 0, five + 3));
    out[1] = shuffle2(p, q, (uint4)(five + 1, 2, 7, 8));
    out[2] = cross(p, q);
    int4 signs = (int4)(1, -1, 0, 2);
    out[3] = (float4)(dot(p.xyz, q.xyz), distance(p.xy, q.xz), any(signs), all(signs));
    out[4] = select(p, partial, (int4)(0, 1, -1, INT_MIN));
}
