// clsan: --checks all,floats
// options: -cl-std=CL3.0
// buffer: float in[4] = i
// buffer: float out[16]
// image: uchar picture[4,1] RGBA UNORM_INT8
// run: gather(in, out, picture) global 4 local 4
typedef struct { float values[2]; } Pair;
kernel void gather(global const float *in, global float *out, write_only image2d_t picture) {
    local float staged[4];
    int i = get_global_id(0);
#ifdef FIXED
    float x = in[i] + 1;
#else
    float x = in[i];
#endif
    staged[i] = 1 / x; // expect: float-exception
    barrier(CLK_LOCAL_MEM_FENCE);
    out[i] = staged[3 - i];

    float total = sub_group_reduce_add(2 / x); // expect: float-exception
    if (i == 3) out[4] = total;

    Pair pair = {{0, 0}};
    pair.values[i % 2] = 3 / x; // expect: float-exception
    ((global Pair *)out)[4 + i] = pair;

    write_imagef(picture, (int2)(i, 0), 4 / x); // expect: float-exception
}
