// mention: the host uses the same type
#ifdef FIXED
// buffer: double values[16] = 1
#else
// buffer: float values[16] = 1
#endif
// run: twice(values) global 16
kernel void twice(global double *values) {
    values[get_global_id(0)] *= 2; // expect: out-of-bounds
}
