// clsan: --imitate nvidia
// mention: at once
// buffer: int last[2]
// run: mark(last) global 64 local 64
// result: last = {31, 63}
kernel void mark(global int *last) {
    int i = get_local_id(0);
#ifdef FIXED
    if (i % 32 == 31)
#endif
    last[i / 32] = i; // expect: data-race
}
// device: never, it imitates a device
