kernel void ramp(global int *levels) {
    levels[get_global_id(0)] = get_global_id(0); // expect: out-of-bounds
}

kernel void look_up(global int *levels, global const int *curve) {
    levels[get_global_id(0)] = curve[get_local_id(0)]; // expect: host-pointer
}

kernel void follow(global const ulong *link) {
    ((global int *)*link)[get_global_id(0)] = 1; // expect: access-mode
}
