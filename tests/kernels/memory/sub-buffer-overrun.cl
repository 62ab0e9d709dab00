// buffer: int whole[256] = 0
// sub-buffer: half = whole[128..192]
#ifdef FIXED
// run: mark(half) global 64
#else
// run: mark(half) global 65
#endif
// always: whole = i >= 128 && i < (IS_FIXED ? 192 : 193)
kernel void mark(global int *part) {
    part[get_global_id(0)] = 1; // expect: out-of-bounds
}
// device: sample
