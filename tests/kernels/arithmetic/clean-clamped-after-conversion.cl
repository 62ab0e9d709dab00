// Whatever a device makes of the conversion, the index is inside the table.
// buffer: int table[4] = 7
// buffer: int out[2]
// run: look_up(table, out, 1e20f) global 1
// result: out = 7
kernel void look_up(global const int *table, global int *out, float x) {
    out[0] = table[clamp(convert_int_sat(x), 0, 3)];
    out[1] = table[(int)clamp(x, 0.0f, 3.0f)];
}
