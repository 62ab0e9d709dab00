// Each work-item writes the first float of the next one's point.
// buffer: float points[3 * 4 + 4] = 0
// run: place(points) global 4
kernel void place(global float *points) {
    int i = get_global_id(0);
#ifdef FIXED
    vstore3((float3)i, i, points);
#else
    vstore4((float4)i, 0, points + 3 * i); // expect: data-race
#endif
}
