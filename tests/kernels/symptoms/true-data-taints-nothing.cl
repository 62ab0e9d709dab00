// suppress: kind = "access-mode"
// buffer: write-only int values[8] = i
// buffer: int out[8]
// run: share(values, out) global 8
kernel void share(global int *values, global int *out) {
    out[get_global_id(0)] = 60 / values[get_global_id(0)]; // expect: division-by-zero
}
