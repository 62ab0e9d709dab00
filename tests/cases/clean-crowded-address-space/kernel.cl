kernel void first(global float *values) {
    values[0] = 1;
}

#define TEN(step) step step step step step step step step step step
// Its code is longer than a page, and it has constants and calls.
kernel void second(global float *values) {
    TEN(TEN(values[0] = fmod(values[0] + 1.5f, 1000.0f);))
}
