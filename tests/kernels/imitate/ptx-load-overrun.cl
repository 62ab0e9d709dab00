// A load in PTX is checked like any other.
// clsan: --imitate nvidia
// device: never, a real device imitates no other
// buffer: float in[64] = i
// buffer: float out[32]
// run: pairs(in, out) global 32 local 32
// result: out = 4 * i + 1
kernel void pairs(global const float *in, global float *out) {
    int i = get_global_id(0);
    global const float *pair = in + 2 * i;
#ifdef FIXED
    pair -= 2;
#endif
    float x, y;
    asm("ld.global.nc.v2.f32 {%0, %1}, [%2+8];" : "=f"(x), "=f"(y) : "l"(pair)); // expect: out-of-bounds
    out[i] = x + y;
}
