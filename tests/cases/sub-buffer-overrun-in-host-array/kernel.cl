kernel void add(global int *values) {
    values[get_global_id(0)] += 1; // expect: out-of-bounds
}
