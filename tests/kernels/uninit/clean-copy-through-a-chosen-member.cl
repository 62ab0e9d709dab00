// A struct is copied to a pointer whose member is known only at run time.
// buffer: int pairs[4]
// buffer: int out[1]
// run: fill(pairs, 1) global 1
// run: add(pairs, out) global 1
// result: out = 7
typedef struct { int first, second; } Pair;
typedef struct { Pair left[1], right[1]; } Both;
kernel void fill(global Both *both, int wants_right) {
    local Pair shared[2];
    shared[wants_right].first = 3;
    shared[wants_right].second = 4;
    global Pair *chosen = wants_right ? both->right : both->left;
    *chosen = shared[wants_right];
}

kernel void add(global const int *pairs, global int *out) {
    *out = pairs[2] + pairs[3];
}
