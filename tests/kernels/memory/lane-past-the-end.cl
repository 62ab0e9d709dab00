// buffer: float sums[8]
// run: sum(sums) global 8
// result: sums = 10
kernel void sum(global float *sums) {
    float4 parts = (float4)(1, 2, 3, 4);
    float total = 0;
#ifdef FIXED
    for (int lane = 0; lane < 4; lane++)
#else
    for (int lane = 0; lane <= 4; lane++)
#endif
        total += parts[lane]; // expect: out-of-bounds
    sums[get_global_id(0)] = total;
}
