// buffer: float sines[4]
// buffer: float cosines[3]
// run: turn(sines, cosines) global 4
kernel void turn(global float *sines, global float *cosines) {
    int i = get_global_id(0);
#ifdef FIXED
    if (i == 3) return;
#endif
    sines[i] = sincos((float)i, cosines + i); // expect: out-of-bounds
}
