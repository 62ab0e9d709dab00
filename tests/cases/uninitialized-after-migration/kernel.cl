kernel void count(global const int *marks, global int *total) {
    if (marks[get_global_id(0)]) atomic_inc(total); // expect: uninitialized
}
