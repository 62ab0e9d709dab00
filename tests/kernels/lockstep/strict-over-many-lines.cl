// clsan: --imitate nvidia --strict
// buffer: int values[64] = 1
// run: sum(values) global 32 local 32
// always: values = {8}
kernel void sum(volatile global int *values) {
    int i = get_local_id(0);
    values[i] += values[i + 4]; // expect: data-race
    values[i] += values[i + 2]; // expect: data-race
    values[i] += values[i + 1]; // expect: data-race
}
// device: never, it imitates a device
