// options: -cl-std=CL3.0
// image: int row[8] R SIGNED_INT32 = i
// run: rotate_row(row) global 8 local 8
// result: row = (i + 1) % 8
kernel void rotate_row(read_write image1d_t row) {
    int x = get_local_id(0);
    int4 right = read_imagei(row, (x + 1) % 8);
#ifdef FIXED
    work_group_barrier(CLK_IMAGE_MEM_FENCE);
#endif
    write_imagei(row, x, right); // expect: data-race
}
// deoptimises: the speculative tier does not model image fences
