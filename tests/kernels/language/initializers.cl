// buffer: int out[6]
// run: start(out, 2) global 1
// result: out = {0, 5, 'c', 2, 0x3F800000, 6}
typedef struct { int a; short b[3]; } Inner;
constant Inner nested[2][2] = {{{1}, {2, {3, 4, 5}}}};
constant union { float number; int bits; } one = {1.0f};
enum Colour { RED, BLUE = 6 };

kernel void start(global int *out, int two) {
    int sparse[200] = {1, [100] = 2};
    char text[] = "abc";
    constant int own[3] = {0, 1, 2};
    out[0] = sparse[two * 99];
    out[1] = nested[0][1].b[two];
    out[2] = text[two];
    out[3] = (Inner){.b = {own[two]}}.b[0];
    out[4] = one.bits;
    out[5] = two ? BLUE : RED;
}
