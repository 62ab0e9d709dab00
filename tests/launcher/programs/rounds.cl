void bump(global int *value) {
    *value += 1;
}

kernel void add(global int *values) {
    bump(values + get_global_id(0));
}

kernel void add_aloud(global int *values) {
    if (++values[get_global_id(0)] == 101) printf("here\n");
}
