// buffer: int out[2]
// run: descend(out, 5) global 2
// result: out = 4
#ifdef FIXED
#define DEPTH 8
#else
#define DEPTH 4
#endif

void push(int *stack, int *top, int value) {
    stack[(*top)++] = value; // expect: out-of-bounds
}

kernel void descend(global int *out, int levels) {
    int stack[DEPTH], top = 0;
    for (int level = 0; level < levels; level++) push(stack, &top, level);
    out[get_global_id(0)] = stack[min(top, DEPTH) - 1];
}
