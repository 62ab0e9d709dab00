// options: -cl-std=CL3.0
// buffer: float real[3]
// buffer: int whole[4]
// run: misuse(real, whole, 5) global 1
// result: whole = {5, 5, 0, 5}
#ifdef FIXED
#define EITHER(right, wrong) right
#else
#define EITHER(right, wrong) wrong
#endif
kernel void misuse(global float *real, global int *whole, int n) {
    float x = n;
    real[0] = clamp(EITHER(x, 0.0f), EITHER(0.0f, x), 1.0f); // expect: undefined-arithmetic
    real[1] = smoothstep(EITHER(0.0f, 8.0f), 2.5f, x); // expect: undefined-arithmetic
    real[2] = half_sin(x * EITHER(1e4f, 1e5f)); // expect: undefined-arithmetic
    whole[0] = clamp(n, 0, n - EITHER(0, 6)); // expect: undefined-arithmetic
    whole[1] = clamp((uint)n, EITHER(1u, -1u), 9u); // expect: undefined-arithmetic
    whole[2] = bitfield_extract_unsigned(n, 24, n + EITHER(3, 4)); // expect: undefined-arithmetic
    whole[3] = sub_group_clustered_reduce_add(n, EITHER(32, 64)); // expect: undefined-arithmetic
}
