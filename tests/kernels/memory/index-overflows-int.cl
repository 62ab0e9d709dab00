// mention: overflow
// buffer: uchar volume[16] = 0
// run: touch(volume, 50000, 50000) global 1
kernel void touch(global uchar *volume, int row, int pitch) {
#ifdef FIXED
    volume[(long)row * pitch - 2500000000L] = 1;
#else
    volume[row * pitch - 2500000000L] = 1; // expect: out-of-bounds
#endif
}
