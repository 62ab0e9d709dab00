// Correct kernels that cover the usual patterns of access and control. Each takes two buffers of floats, one of
// random indices, and a size.
#ifndef GLOBAL
#define GLOBAL global
#endif
#define KERNEL(name) kernel void name(GLOBAL const float *in, GLOBAL float *out, GLOBAL const int *indices, int n)
#define X ((int)get_global_id(0))
#define Y ((int)get_global_id(1))

KERNEL(scale_in_place) {
    if (X < n) out[X] = 0.5f * out[X] + in[X];
}

KERNEL(convolve) {
    float sum = 0;
    for (int dy = -2; dy <= 2; dy++)
        for (int dx = -2; dx <= 2; dx++) sum += in[clamp(Y + dy, 0, n - 1) * n + clamp(X + dx, 0, n - 1)];
    out[Y * n + X] = sum / 25;
}

KERNEL(transpose) {
    local float tile[16][17];
    int x = get_local_id(0), y = get_local_id(1);
    tile[y][x] = in[Y * n + X];
    barrier(CLK_LOCAL_MEM_FENCE);
    out[(get_group_id(0) * 16 + y) * n + get_group_id(1) * 16 + x] = tile[x][y];
}

KERNEL(product) {
    float sums[4] = {0};
    for (int k = 0; k < n; k++)
        for (int row = 0; row < 4; row++) sums[row] += in[(Y * 4 + row) * n + k] * in[k * n + X];
    for (int row = 0; row < 4; row++) out[(Y * 4 + row) * n + X] = sums[row];
}

KERNEL(scan) {
    local float sums[256];
    int me = get_local_id(0);
    sums[me] = in[X];
    for (int step = 1; step < 256; step *= 2) {
        barrier(CLK_LOCAL_MEM_FENCE);
        float before = me >= step ? sums[me - step] : 0;
        barrier(CLK_LOCAL_MEM_FENCE);
        sums[me] += before;
    }
    out[X] = sums[me];
}

KERNEL(sort_step) {
    int partner = X ^ 64;
    if (partner < X) return;
    float a = out[X], b = out[partner];
    out[X] = fmin(a, b);
    out[partner] = fmax(a, b);
}

KERNEL(gather) {
    out[X] = in[indices[X]];
}

KERNEL(count) {
    if (in[X] < 0.5f) atomic_inc((GLOBAL int *)out + indices[X] % 4096);
}

KERNEL(options) {
    float price = 5 + 25 * in[X], years = 0.25f + in[n - 1 - X];
    float d = (log(price / 15) + 0.065f * years) / (0.3f * sqrt(years)), k = 1 / (1 + 0.2316419f * fabs(d));
    float tail = 0.39894228f * exp(-0.5f * d * d) * k * (0.31938153f + k * (-0.356563782f + k * 1.781477937f));
    out[X] = price * (d > 0 ? 1 - tail : tail) * exp(-0.02f * years);
}

KERNEL(fractal) {
    float x = 0, y = 0;
    int rounds = 0;
    for (; rounds < 100 && x * x + y * y < 4; rounds++) {
        float next = x * x - y * y + 3.0f * X / n - 2;
        y = 2 * x * y + 2.0f * Y / n - 1;
        x = next;
    }
    out[Y * n + X] = rounds;
}
