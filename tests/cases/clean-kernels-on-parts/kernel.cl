kernel void twice(global int *values) { values[get_global_id(0)] *= 2; }
kernel void evens(global int *values) { values[2 * get_global_id(0)] = 0; }
kernel void odds(global int *values) { values[2 * get_global_id(0) + 1] = 1; }
kernel void count(global int *values) { atomic_inc(values); }
