// Sizes that no tile divides, with guarded loads and a padded local array.
// buffer: float a[19 * 21] = i % 21
// buffer: float b[21 * 13] = i % 13
// buffer: float product[19 * 13]
// run: multiply(a, b, product, 19, 21, 13) global 16,24 local 8,8
// result: product = 210 * (i % 13)
kernel void multiply(global const float *a, global const float *b, global float *product, int m, int k, int n) {
    local float left[8][9], right[8][9];
    int x = get_local_id(0), y = get_local_id(1), column = get_global_id(0), row = get_global_id(1);
    float sum = 0;
    for (int start = 0; start < k; start += 8) {
        if (row < m && start + x < k) left[y][x] = a[row * k + start + x];
        if (column < n && start + y < k) right[y][x] = b[(start + y) * n + column];
        barrier(CLK_LOCAL_MEM_FENCE);
        for (int i = 0; i < min(8, k - start); i++) sum = mad(left[y][i], right[i][x], sum);
        barrier(CLK_LOCAL_MEM_FENCE);
    }
    if (row < m && column < n) product[row * n + column] = sum;
}
