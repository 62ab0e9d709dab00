// options: -cl-std=CL3.0
// image: int row[8] R SIGNED_INT32 = 0
// buffer: int seen[8]
// run: read_back(row, seen) global 8 local 8
// result: seen = i + 1
kernel void read_back(read_write image1d_t row, global int *seen) {
    int x = get_global_id(0);
    write_imagei(row, x, (int4)(x + 1)); // expect: data-race
#ifdef FIXED
    atomic_work_item_fence(CLK_IMAGE_MEM_FENCE, memory_order_acq_rel, memory_scope_work_item);
#endif
    seen[x] = read_imagei(row, x).x; // expect: data-race
}
