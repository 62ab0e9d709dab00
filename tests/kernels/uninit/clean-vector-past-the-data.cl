// A whole vector is read from a padded row, and the lanes past its end are masked out.
// buffer: float row[8]
// buffer: float total[1]
// run: fill(row) global 6
// run: sum(row, 6, total) global 1
// result: total = 6
kernel void fill(global float *row) {
    row[get_global_id(0)] = 1;
}

kernel void sum(global const float4 *row, int n, global float *total) {
    float4 sum = 0;
    for (int i = 0; i < 2; i++) sum += (int4)(0, 1, 2, 3) + 4 * i < n ? row[i] : 0;
    *total = dot(sum, (float4)1);
}
