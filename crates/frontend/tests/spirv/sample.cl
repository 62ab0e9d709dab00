// The source of the modules beside it, which hold a little of everything. `./rebuild` makes them.
typedef struct {
    int counts[3];
    char tag;
    global float *weights;
} Table;

constant short primes[] = {2, 3, 5, 7};
constant short *constant second = &primes[1];
constant sampler_t edge = CLK_ADDRESS_CLAMP_TO_EDGE | CLK_FILTER_NEAREST;

float4 blend(Table table, float4 color, int n) {
    for (int i = 0; i < n; i++) color.yx += table.weights[table.counts[i % 3]];
    switch (n) {
    case 1: return sin(color);
    case 9: return convert_float4(convert_uchar4_sat_rte(color));
    default: return color > 1 ? color : (float4)(*second);
    }
}

kernel void paint(read_only image2d_t in, write_only image2d_t out, Table table, int n) {
    int2 at = (int2)(get_global_id(0), get_global_id(n));
    write_imagef(out, at, blend(table, read_imagef(in, edge, at), get_image_width(in)));
}

kernel __attribute__((reqd_work_group_size(8, 1, 1))) void gather(global int *values, global half *halves) {
    local int tile[8];
    event_t copied = async_work_group_copy(tile, values, 8, 0);
    wait_group_events(1, &copied);
    int own = tile[get_local_id(0)] / max(primes[values[0] & 3], (short)1);
    barrier(CLK_LOCAL_MEM_FENCE);
    atomic_cmpxchg(values, 0, work_group_scan_inclusive_add(own) >> sub_group_broadcast(own, 0));
    vstore_half2_rtz(vload_half2(1, halves) * own, 0, halves);
    if (own < 0) printf("%d\n", own);
}
