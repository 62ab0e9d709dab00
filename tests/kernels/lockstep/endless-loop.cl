// clsan: --imitate nvidia
// buffer: int values[32] = i
// run: settle(values) global 32 local 32
kernel void settle(global int *values) {
    int i = get_local_id(0);
    while (values[i] != 40) values[i] = values[31]; // expect: hang
}
// device: never, it imitates a device
