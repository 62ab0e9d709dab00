kernel void after_migration(global const int *values, global int *count) {
    if (values[get_global_id(0)]) atomic_inc(count); // expect: uninitialized
}

kernel void after_mapping(global const int *values, global int *count) {
    if (values[get_global_id(0)]) atomic_inc(count); // expect: uninitialized
}

kernel void after_copy(global const int *values, global int *count) {
    if (values[get_global_id(0)]) atomic_inc(count); // expect: uninitialized
}
