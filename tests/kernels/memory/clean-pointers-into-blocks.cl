// Pointers that are kept outside a block, and used only while it runs.
// buffer: int out[8]
// run: walk(out) global 8
// result: out = 4 * i + 6
#define TWICE(x) ({ int value = (x), *at = &value; *at + *at; })

typedef struct { int *at; } Cursor;

int follow(Cursor *cursor) { return *cursor->at; }

kernel void walk(global int *out) {
    int i = get_global_id(0), sum = 0, *at = &sum;
    Cursor cursor;
    for (int step = 0; step < 2; step++) {
        int values[2] = {i, step};
        at = values;
        cursor.at = &step;
        sum += at[step] + follow(&cursor);
        at = &sum;
    }
    switch (i % 2) {
    default: {
        int last = i + 4;
        at = &last;
        sum += *at;
        at = &sum;
    }
    }
    out[i] = *at + TWICE(i);
}
