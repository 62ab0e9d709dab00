// mention: `char` is signed
// buffer: char text[4] = {'a', 'b', -61, -87}
// buffer: uint counts[256] = 0
// run: count(text, counts) global 4
kernel void count(global const char *text, global uint *counts) {
#ifdef FIXED
    atomic_inc(&counts[(uchar)text[get_global_id(0)]]);
#else
    atomic_inc(&counts[text[get_global_id(0)]]); // expect: out-of-bounds
#endif
}
