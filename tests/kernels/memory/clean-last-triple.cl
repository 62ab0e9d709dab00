// The last three floats of a buffer, and single lanes of a vector that the buffer holds only in part.
// buffer: float points[6] = i
// buffer: float out[2]
// run: ends(points, out) global 1
// result: out = {12, 9}
kernel void ends(global float *points, global float *out) {
    out[0] = dot(vload3(1, points), (float3)1);
    global float4 *fours = (global float4 *)points;
    out[1] = fours[1].x + fours[1].y;
}
