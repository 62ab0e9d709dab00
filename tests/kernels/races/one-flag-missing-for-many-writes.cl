// mention: the same repair removes
// buffer: int real[32] = i
// buffer: int imaginary[32] = i
// run: reverse(real, imaginary) global 16 local 16
// result: real = 31 - i
#ifdef FIXED
#define FLAGS CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE
#else
#define FLAGS CLK_LOCAL_MEM_FENCE
#endif
kernel void reverse(global int *real, global int *imaginary) {
    int i = get_local_id(0);
    int4 all = (int4)(real[i], real[i + 16], imaginary[i], imaginary[i + 16]); // expect: data-race
    barrier(FLAGS);
    real[31 - i] = all.x; // expect: data-race
    real[15 - i] = all.y; // expect: data-race
    barrier(CLK_LOCAL_MEM_FENCE);
    imaginary[31 - i] = all.z; // expect: data-race
    imaginary[15 - i] = all.w; // expect: data-race
}
