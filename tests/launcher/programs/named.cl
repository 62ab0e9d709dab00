kernel void product(global int *a) {
    a[get_global_id(0) + 1] = 2 * 3;
}
kernel void sum(global int *a) {
    a[get_global_id(0) + 1] = 2 + 3;
}
kernel void same(global int *a) {
    a[0] = 1;
}
kernel void stuck(global int *a) {
    for (;;) barrier(CLK_LOCAL_MEM_FENCE);
}
kernel void roomy(global int *a) {
    local int tile[20000];
    tile[get_local_id(0)] = 1;
    a[4] = tile[get_local_id(0)];
}
