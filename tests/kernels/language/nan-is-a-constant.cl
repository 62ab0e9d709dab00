// buffer: uint out[2]
// run: copy(out) global 2
// result: out = 0x7fffffff
constant float missing[] = {NAN, NAN};

kernel void copy(global uint *out) { out[get_global_id(0)] = as_uint(missing[get_global_id(0)]); }
