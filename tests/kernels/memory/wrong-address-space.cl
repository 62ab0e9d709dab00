// options: -cl-std=CL2.0
// buffer: int out[8] = 0
// run: count(out) global 8 local 8
// result: out = 2 * (i % 2) + 1
#ifdef FIXED
#define SPACE
#else
#define SPACE global
#endif

kernel void count(global int *out) {
    int i = get_global_id(0), own = 0;
    local int tally[8];
    tally[i] = 0;
    int *either = i % 2 ? (int *)&tally[i] : (int *)&out[i];
    *(SPACE int *)either = 1; // expect: address-space
    int *mine = &own;
    *(SPACE int *)mine = 3; // expect: address-space
    if (to_local(either)) out[i] = *(local int *)either * own;
}
