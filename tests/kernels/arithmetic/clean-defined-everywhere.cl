// What OpenCL defines, or all devices agree on, and conversions whose result is not used.
// buffer: int out[9]
// run: edges(out, INT_MAX, 0.0f, 1e20f) global 1
// result: out = {INT_MIN, 1 << 31, 1, INT_MAX, 0, 0, -1, -8388608, INT_MIN}
kernel void edges(global int *out, int most, float zero, float huge) {
    out[0] = most + 1;
    out[1] = 1 << most;
    out[2] = isinf(1 / zero);
    out[3] = convert_int_sat(huge);
    out[4] = convert_int_sat(zero / zero);
    out[5] = (uint)(zero - 0.9f);
    int cell = huge;
    out[6] = huge < 100 ? cell : -1;
    out[7] = mul24(-(most >> 8) - 1, 1);
    out[8] = (int)(zero - 2147483648.0f);
}
// deoptimises: the speculative tier checks a conversion whether or not its result is used
