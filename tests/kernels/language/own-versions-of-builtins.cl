// Programs bring functions under names that a later version, or the C library, has taken.
// options: -cl-std=CL1.1
// buffer: int out[4]
// run: own(out) global 1
// result: out = {1, 2, 3, 110}
int ctz(int x) { return 1; }
int work_group_reduce_add(int x) { return 2; }
float sinf(float x) { return 3; }
void memcpy(global int *to, int x) { *to = x; }

kernel void own(global int *out) {
    out[0] = ctz(8);
    out[1] = work_group_reduce_add(8);
    out[2] = sinf(0);
    memcpy(out + 3, __OPENCL_C_VERSION__);
}
