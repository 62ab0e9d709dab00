// options: -cl-std=CL2.0
// buffer: int out[4] = 0
// run: classify(out) global 1
// result: out = {12, 21, 4, 0}
int describe(int *p) {
    int fence = to_private(p) ? 0 : get_fence(p);
    return (to_global(p) ? 10 : 0) + (to_local(p) ? 20 : 0) + (to_private(p) ? 4 : 0) + fence;
}

kernel void classify(global int *out) {
    local int shared;
    int own;
    out[0] = describe(out + 3);
    out[1] = describe(&shared);
    out[2] = describe(&own);
}
