kernel void number(global int *values, int first) {
    values[get_global_id(0)] = first + get_global_id(0);
}
