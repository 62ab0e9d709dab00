// mention: takes 16 bytes, not 12
// buffer: float points[3 * 20] = 1
// buffer: float lengths[20]
// run: measure(points, lengths) global 20
// result: lengths = 3
#ifdef FIXED
kernel void measure(global const float *points, global float *lengths) {
    float3 point = vload3(get_global_id(0), points);
#else
kernel void measure(global const float3 *points, global float *lengths) {
    float3 point = points[get_global_id(0)]; // expect: out-of-bounds
#endif
    lengths[get_global_id(0)] = dot(point, point);
}
