// A trailing array of length 0 or 1 is a flexible array member.
// buffer: int one[9] = 8
// buffer: int none[9] = 8
// buffer: int open[9] = 8
// run: fill(one, none, open) global 8
// result: one = i ? i - 1 : 8
// result: open = i ? i - 1 : 8
typedef struct { int count; int items[1]; } One;
typedef struct { int count; int items[0]; } None;
typedef struct { int count; int items[]; } Open;

kernel void fill(global One *one, global None *none, global Open *open) {
    int i = get_global_id(0);
    one->items[i] = none->items[i] = open->items[i] = i;
}
