// The first launch discards the lane that its neighbour writes, and the second uses it.
// mention: never used
// buffer: float points[64] = 1
// buffer: float out[16]
// run: without_weight(points, out) global 16 local 8
// run: with_weight(points, out) global 16 local 8
kernel void without_weight(global float4 *points, global float *out) {
    int i = get_global_id(0);
    float4 next = points[(i + 1) % 16]; // expect: data-race
    out[i] = next.x + next.y + next.z;
    points[i].w = 2; // expect: data-race
}

kernel void with_weight(global float4 *points, global float *out) {
    int i = get_global_id(0);
    float4 next = points[(i + 1) % 16]; // expect: data-race
    out[i] = next.x + next.w;
    points[i].w = 3; // expect: data-race
}
