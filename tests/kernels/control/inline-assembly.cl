// mention: inline assembly
// buffer: int out[1]
// run: lane(out) global 1
kernel void lane(global int *out) {
    int id = 0;
#ifndef FIXED
    __asm__("mov.u32 %0, %%laneid;" : "=r"(id)); // expect: unsupported
#endif
    *out = id;
}
