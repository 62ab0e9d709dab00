// options: -cl-std=CL3.0
// image: int row[8] R SIGNED_INT32 = 0
// buffer: int seen[8]
// run: reverse(row, seen) global 8 local 8
// result: seen = 7 - i
kernel void reverse(read_write image1d_t row, global int *seen) {
    int x = get_global_id(0);
    write_imagei(row, x, (int4)(x)); // expect: data-race
#ifdef FIXED
    barrier(CLK_GLOBAL_MEM_FENCE | CLK_IMAGE_MEM_FENCE);
#else
    barrier(CLK_GLOBAL_MEM_FENCE);
#endif
    seen[x] = read_imagei(row, 7 - x).x; // expect: data-race
}
