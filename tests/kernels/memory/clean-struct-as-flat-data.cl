// Code may treat a whole struct as words, walk a matrix as one row, and go from a field back to its struct.
// buffer: float bodies[2 * 11] = i
// buffer: float out[4]
// run: flatten(bodies, out) global 1
// result: out = {55, 36, 21, 12}
typedef struct {
    float inertia[3][3];
    float mass, charge;
} Body;

typedef union {
    uchar bytes[4];
    uint words[2];
} Block;

kernel void flatten(global Body *bodies, global float *out) {
    float all = 0, matrix = 0;
    for (int i = 0; i < 11; i++) all += ((global float *)bodies)[i];
    for (int i = 0; i < 9; i++) matrix += bodies->inertia[0][i];
    out[0] = all;
    out[1] = matrix;
    global float *mass = &bodies[1].mass;
    out[2] = ((global Body *)((global char *)mass - __builtin_offsetof(Body, mass)))->charge;
    Block block = {.words = {0, 12}};
    out[3] = block.words[get_global_size(0)];
}
