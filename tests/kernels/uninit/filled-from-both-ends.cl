// The second launch should start where the first ends. A third only changes what they have written.
// mention: bytes 0 to 95 were written by the launch of `fill`
// buffer: int values[64]
// buffer: int out[64]
// run: fill(values) global 24
#ifdef FIXED
// run: fill_rest(values) global 40 offset 24
#else
// run: fill_rest(values) global 32 offset 32
#endif
// run: increment(values) global 16
// run: twice(values, out) global 64
kernel void fill(global int *values) { values[get_global_id(0)] = 1; }
kernel void fill_rest(global int *values) { values[get_global_id(0)] = 2; }
kernel void increment(global int *values) { values[get_global_id(0)]++; }

kernel void twice(global const int *values, global int *out) {
    out[get_global_id(0)] = 2 * values[get_global_id(0)]; // expect: uninitialized
}
