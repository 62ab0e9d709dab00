// With no host definition to compare, the overrun says what the sizes show.
// mention: 8 elements of 20
// buffer: uchar hits[8 * 20] = 0
// run: mark(hits) global 8
typedef struct { float4 where; int id; } Hit;

kernel void mark(global Hit *hits) {
    hits[get_global_id(0)].id = 1; // expect: out-of-bounds
}
