// buffer: int data[64] = i * 37 % 64
// run: sort(data) global 32 local 32
// result: data = i
kernel void sort(global int *data) {
    int i = get_local_id(0);
    for (int size = 2; size <= 64; size *= 2) {
        for (int stride = size / 2; stride > 0; stride /= 2) {
            int low = 2 * i - (i & (stride - 1)), a = data[low], b = data[low + stride];
            if ((a > b) == !(low & size)) data[low] = b, data[low + stride] = a;
            barrier(CLK_GLOBAL_MEM_FENCE);
        }
    }
}
