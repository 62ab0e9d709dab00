// Correct kernels of the kinds that real applications have, and that are hard to check quickly. They take the same
// arguments as those of kernels.cl.
#define KERNEL(name) kernel void name(global const float *in, global float *out, global const int *indices, int n)
#define X ((int)get_global_id(0))
#define Y ((int)get_global_id(1))
#define ME ((int)get_local_id(0))

// A Stockham exchange through local memory, as in an FFT library.
KERNEL(stockham) {
    local float data[256];
    data[ME] = in[X];
    for (int span = 1; span < 256; span *= 2) {
        barrier(CLK_LOCAL_MEM_FENCE);
        float even = data[ME % 128], odd = data[ME % 128 + 128];
        barrier(CLK_LOCAL_MEM_FENCE);
        int low = ME % 128 & (span - 1);
        data[2 * (ME % 128 - low) + low + ME / 128 * span] = ME < 128 ? even + odd : even - odd;
    }
    barrier(CLK_LOCAL_MEM_FENCE);
    out[X] = fabs(data[ME]);
}

// One colour of a Gauss-Seidel sweep in place, as in optical flow.
KERNEL(red_black) {
    if ((X + Y) % 2 || X == 0 || Y == 0 || X == n - 1 || Y == n - 1) return;
    int at = Y * n + X;
    out[at] = 0.25f * (out[at - 1] + out[at + 1] + out[at - n] + out[at + n]) + in[at];
}

// Many work-items mark one place with one value, as in the labelling of regions.
KERNEL(mark) {
    if (in[X] < 0.5f) out[indices[X]] = indices[X] % 7;
}

// A store to a place of its own that comes from data, as in a radix sort.
KERNEL(permute) {
    out[X ^ indices[X / 256] % 256] = in[X];
}

// The last group to finish adds up the others' sums, as in a molecular dynamics code.
KERNEL(total) {
    local float sums[256];
    sums[ME] = in[X];
    for (int step = 128; step > 0; step /= 2) {
        barrier(CLK_LOCAL_MEM_FENCE);
        if (ME < step) sums[ME] += sums[ME + step];
    }
    if (ME != 0) return;
    int groups = get_num_groups(0);
    out[get_group_id(0)] = sums[0];
    mem_fence(CLK_GLOBAL_MEM_FENCE);
    if (atomic_inc((global uint *)indices) != groups - 1) return;
    float sum = 0;
    for (int group = 0; group < groups; group++) sum += ((volatile global float *)out)[group];
    out[groups] = sum / groups;
    atomic_xchg((global uint *)indices, 0);
}

// Wide vectors, as in a BLAS library.
KERNEL(dot8) {
    float8 sum = 0;
    for (int k = 0; k < 32; k++) sum += vload8(X % (n / 256) * 32 + k, in) * vload8(k, in);
    out[X] = dot(sum.lo + sum.hi, (float4)1);
}

// Pixels of three bytes, as in a video filter.
KERNEL(swap_channels) {
    uchar3 pixel = vload3(X, (global const uchar *)indices);
    out[X] = dot(convert_float3(pixel.zyx), (float3)(0.299f, 0.587f, 0.114f));
}

// A private array that is sorted, as in a median filter.
KERNEL(median) {
    float window[9];
    for (int k = 0; k < 9; k++) window[k] = in[clamp(Y + k / 3 - 1, 0, n - 1) * n + clamp(X + k % 3 - 1, 0, n - 1)];
    for (int k = 0; k < 5; k++)
        for (int other = k + 1; other < 9; other++) {
            float least = fmin(window[k], window[other]);
            window[other] = fmax(window[k], window[other]);
            window[k] = least;
        }
    out[Y * n + X] = window[4];
}

// A binary search, as in a histogram with uneven bins.
KERNEL(search) {
    int low = 0, high = 4096;
    while (low < high) {
        int middle = (low + high) / 2;
        if (middle + in[middle] < 4096 * in[X]) low = middle + 1;
        else high = middle;
    }
    out[X] = low;
}

// Structs that are copied, changed and written back, as in a particle code.
typedef struct { float position[3], velocity[3]; } Body;
KERNEL(bodies) {
    if (X >= n / 6) return;
    Body body = ((global Body *)out)[X];
    for (int axis = 0; axis < 3; axis++) body.position[axis] += 0.01f * body.velocity[axis];
    ((global Body *)out)[X] = body;
}
