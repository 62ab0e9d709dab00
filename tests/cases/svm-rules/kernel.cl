kernel void follow(global const ulong *link, global int *out) {
    *out = *(global const int *)link[0]; // expect: access-mode
    *out += ((global const int *)link[1])[4];
}
