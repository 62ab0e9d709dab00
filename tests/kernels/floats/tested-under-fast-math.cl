// options: -cl-fast-relaxed-math
// buffer: float places[4] = 0.5f * i
// buffer: float pulls[4]
// run: pull(places, pulls) global 4
// result: pulls = 3 - 2 * i
kernel void pull(global const float *places, global float *pulls) {
    int i = get_global_id(0);
    float total = 0;
    for (int j = 0; j < 4; j++) {
#ifdef FIXED
        if (j == i) continue;
#endif
        float gap = places[j] - places[i];
        float direction = gap / fabs(gap); // expect: float-exception
        total += select(direction, 0.0f, isnan(direction));
    }
    pulls[i] = total;
}
