// A pointer that is chosen at run time still belongs to its own buffer.
// buffer: int mine[4] = 0
// buffer: int theirs[4] = 0
// run: reach(mine, theirs) global 1
kernel void reach(global int *mine, global int *theirs) {
#ifdef FIXED
    theirs[0] = 1;
#else
    global int *chosen = theirs[0] ? theirs : mine;
    chosen[4096] = 1; // expect: out-of-bounds
#endif
}
// device: sample
