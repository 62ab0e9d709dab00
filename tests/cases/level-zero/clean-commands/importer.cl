int triple(int value);

kernel void triples(global int *values) {
    values[get_global_id(0)] = triple(get_global_id(0));
}
