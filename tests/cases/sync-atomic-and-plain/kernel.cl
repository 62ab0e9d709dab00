kernel void count(global int *values) { atomic_inc(values); }
kernel void copy(global int *values) { values[1] = values[0]; }
