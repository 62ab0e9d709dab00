// buffer: int lists[32] = 0
// buffer: int out[4]
// run: sum(lists, out, 2) global 1
typedef struct { int v[2]; } Pair;
typedef struct { int count; Pair pairs[2]; char text[4]; int tail[2]; } List;
typedef struct { int sizes[1]; int kind; } Header;

kernel void sum(global List *lists, global int *out, int two) {
    global Pair *pairs = lists[1].pairs;
    out[0] = pairs[two].v[0]; // expect: out-of-bounds
    out[1] = ((global Header *)lists[1].text)->kind; // expect: out-of-bounds
    out[2] = ((global int *)pairs)[-1]; // expect: out-of-bounds
    __builtin_memcpy(lists[1].text, lists, 8); // expect: out-of-bounds
}
