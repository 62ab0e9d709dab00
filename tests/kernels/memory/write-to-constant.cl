// options: -cl-std=CL3.0
// run: forget() global 1
#ifdef FIXED
global int limit = 4;
#else
constant int limit = 4;
#endif

kernel void forget(void) {
    *(global int *)(size_t)&limit = 0; // expect: access-mode
}
