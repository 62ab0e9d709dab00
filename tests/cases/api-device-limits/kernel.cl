kernel void staged(global int *values, local int *scratch) {
    scratch[get_local_id(0)] = 1;
    values[get_global_id(0)] = scratch[get_local_id(0)];
}

kernel void looked_up(global int *values, constant int *table) { values[get_global_id(0)] = table[0]; }
