// A pointer keeps its provenance when it is stored and loaded again.
// buffer: int values[8] = 1
// buffer: int out[1]
// run: sum(values, 8, out) global 1
// always: out = 8
typedef struct {
    global const int *next;
    global const int *end;
} Cursor;

kernel void sum(global const int *values, int n, global int *out) {
    Cursor cursors[2] = {{values, values + n / 2}, {values + n / 2, values + n}};
    int sum = 0;
    for (int i = 0; i < 2; i++) {
#ifndef FIXED
        cursors[i].end += i;
#endif
        while (cursors[i].next != cursors[i].end) sum += *cursors[i].next++; // expect: out-of-bounds
    }
    *out = sum;
}
