typedef struct {
    ulong seed;
    long steps;
    uint flags;
} Walk;

kernel void walk(global Walk *walks) { // expect: layout-mismatch
    walks->steps++;
}
