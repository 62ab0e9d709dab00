// clsan: --imitate nvidia --strict
// mention: read into a variable
// buffer: int values[33] = i
// run: pairs(values) global 32 local 32
// always: values = i < 32 ? 2 * i + 1 : i
kernel void pairs(global int *values) {
    int i = get_local_id(0);
    values[i] += values[i + 1]; // expect: data-race
}
// device: never, it imitates a device
