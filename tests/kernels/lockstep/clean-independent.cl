// No proof covers these indices, but no two work-items meet, so speculative code can finish the launch.
// clsan: --imitate nvidia --strict
// buffer: int order[128] = i * 5 % 128
// buffer: int values[128] = i
// run: twice(order, values) global 128 local 64
// result: values = 2 * i
kernel void twice(global const int *order, global int *values) {
    values[order[get_global_id(0)]] *= 2;
}
// device: never, it imitates a device
