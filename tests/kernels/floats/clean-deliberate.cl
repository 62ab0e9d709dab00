// NaNs and infinities that pass through, are written by name, are tested for, are left in a lane that is not chosen,
// or turn back into numbers.
// clsan: --checks all,floats
// deoptimises: speculative code stops at any computed NaN that is stored
// buffer: uint readings[8] = i == 3 ? 0x7fc00000 : 0x40000000
// buffer: float results[64]
// run: survey(readings, results) global 8
kernel void survey(global const float *readings, global float *results) {
    int i = get_global_id(0);
    global float *mine = results + 8 * i;
    float x = i;
    mine[0] = 2 * readings[i] + 1;
    mine[1] = i % 2 ? NAN : x - INFINITY;
    float ratio = x / x;
    mine[2] = isnan(ratio) ? NAN : ratio;
    float2 lanes = (float2)(x, 4);
    float2 inverses = select((float2)0, 1 / lanes, lanes != 0);
    mine[3] = inverses.x + inverses.y;
    mine[4] = fmin(8 / x, 100) + 1 / (1 + exp(200 + x));
    mine[5] = fmin(8 / x, 100) + readings[i];
    float kept[2] = {1 / x, 1 / x};
    kept[i % 2] = INFINITY;
    mine[6] = kept[i % 2];
    mine[7] = normalize((float2)(x, 0)).x + as_uint(ratio) % 2;
}
