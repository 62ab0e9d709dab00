// image: int first[8] R SIGNED_INT32 = i
// image: int second[8] R SIGNED_INT32 = i
#ifdef FIXED
// run: twice(first, second) global 8
#else
// run: twice(second, second) global 8
#endif
// result: second = 2 * i
kernel void twice(read_only image1d_t in, write_only image1d_t out) { // expect: portability
    int x = get_global_id(0);
    write_imagei(out, x, 2 * read_imagei(in, x));
}
