// deoptimises: speculative code stops at an overflow that may decide something
// options: -cl-std=CL3.0
// buffer: int values[8] = i == 0 ? 3 : 0x7fffffff
// buffer: int out[16] = 0
// run: squares(values, out) global 8 local 8
// result: out = i == 0 || i >= 8
kernel void squares(global const int *values, global int *out) {
    int i = get_global_id(0), value = values[i], square = value * value;
    if ((value < 1000) & (square == 9)) out[i] = 1;
    if (sub_group_broadcast(square, 0) == 9) out[8 + i] = 1;
}
