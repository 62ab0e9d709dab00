// buffer: float out[4]
// run: lengths(out) global 4
// result: out = 3 * i
#ifdef FIXED
float *triple(float *parts, float x) {
#else
float *triple(float *unused, float x) {
    float parts[3];
#endif
    if (x < 0) return 0;
    float *first = parts;
    for (int i = 0; i < 3; i++) first[i] = x;
    return first;
}

kernel void lengths(global float *out) {
    float room[3];
    float *parts = triple(room, get_global_id(0));
    out[get_global_id(0)] = parts[0] + parts[1] + parts[2]; // expect: use-after-free
}
