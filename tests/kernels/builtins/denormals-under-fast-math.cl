// cc: -ffast-math
// buffer: uint bits[1] = 0x00800000
// run: halve(bits) global 1
// result: bits = 0x00400000
kernel void halve(global float *values) {
    values[0] *= 0.5f;
}
