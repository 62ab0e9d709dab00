// mention: lands in `cells[0].count`
// buffer: int cells[5 * 2] = 0
// run: add(cells, 5) global 1
typedef struct {
    int members[4];
    int count;
} Cell;

kernel void add(global Cell *cells, int n) {
#ifdef FIXED
    n = min(n, 4);
#endif
    for (int i = 0; i < n; i++) cells->members[i] = i; // expect: out-of-bounds
}
// device: sample
