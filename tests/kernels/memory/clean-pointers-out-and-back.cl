// Pointers may leave their object, and pass through integers, as long as the access is inside.
// buffer: int values[16] = i
// buffer: int out[5]
// run: wander(values, out, 1000) global 1
// result: out = {0, 120, 4, 15, 3}
kernel void wander(global int *values, global int *out, int far) {
    global int *from_one = values - 1, *kept[2] = {values + far, values - far};
    out[0] = from_one[1];
    int sum = 0;
    for (global int *p = values + 15; p >= values; p--) sum += *p;
    out[1] = sum;
    out[2] = *(global int *)(((size_t)(values + 1) + 15) & ~(size_t)15);
    out[3] = kept[far & 1][15 - far];
    size_t tagged = (size_t)(values + 3) | 1;
    out[4] = *(global int *)(tagged ^ 1);
}
