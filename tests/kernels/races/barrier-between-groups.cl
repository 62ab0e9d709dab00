// mention: cannot order two groups
// buffer: int squares[16] = 0
// buffer: int out[16]
#ifdef FIXED
// run: mirror(squares, out) global 16 local 16
#else
// run: mirror(squares, out) global 16 local 8
#endif
// result: out = (15 - i) * (15 - i)
kernel void mirror(global int *squares, global int *out) {
    int i = get_global_id(0);
    squares[i] = i * i; // expect: data-race
    barrier(CLK_GLOBAL_MEM_FENCE);
    out[i] = squares[15 - i]; // expect: data-race
}
