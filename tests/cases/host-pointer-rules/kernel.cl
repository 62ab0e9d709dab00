kernel void number(global int *values, int first) {
    values[get_global_id(0)] = first + get_global_id(0);
}

kernel void copy(global const float8 *from, global float8 *to) {
    to[get_global_id(0)] = from[get_global_id(0)]; // expect: misaligned
}
