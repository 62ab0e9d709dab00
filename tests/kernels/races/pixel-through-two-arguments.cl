// image: int first[8] R SIGNED_INT32 = 1
// image: int second[8] R SIGNED_INT32 = 1
// buffer: int seen[8]
#ifdef FIXED
// run: update(first, second, seen) global 8 local 8
#else
// run: update(first, first, seen) global 8 local 8
#endif
// result: seen = 1
kernel void update(read_only image1d_t in, write_only image1d_t out, global int *seen) {
    int x = get_global_id(0);
    write_imagei(out, x, (int4)(x)); // expect: data-race
    barrier(CLK_GLOBAL_MEM_FENCE);
    seen[x] = read_imagei(in, x).x; // expect: data-race
}
