// options: -cl-finite-math-only
// buffer: uint readings[4] = i == 2 ? 0x7fc00000 : 0
// buffer: int missing[1] = 0
// run: count(readings, missing) global 4
// always: missing = 1
kernel void count(global const float *readings, global int *missing) {
    float reading = readings[get_global_id(0)];
#ifdef FIXED
    if ((as_uint(reading) & 0x7fffffff) > 0x7f800000) atomic_inc(missing);
#else
    if (isnan(reading)) atomic_inc(missing); // expect: float-exception
#endif
}
