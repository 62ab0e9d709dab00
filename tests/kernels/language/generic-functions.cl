// One function serves every address space, with pointers that are chosen at run time and kept in memory.
// options: -cl-std=CL3.0
// buffer: int out[4] = 1
// run: spread(out) global 1
// result: out = {3, 4, 5, 6}
void add(int *to, int x) {
    *to += x;
}

kernel void spread(global int *out) {
    local int shared;
    int own = 3, *places[3] = {out, &shared, &own};
    shared = 2;
    for (int i = 0; i < 3; i++) add(places[i], 2);
    out[1] = shared;
    out[2] = own;
    float whole;
    fract(6.5f, &whole);
    out[3] = whole * (to_local(places[out[0] - 2]) == &shared);
}
