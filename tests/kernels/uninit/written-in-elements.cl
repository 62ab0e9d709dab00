// mention: sizes are in bytes
// buffer: int in[16]
// buffer: int out[16]
#ifdef FIXED
// host: clEnqueueWriteBuffer(c.queue, in, CL_TRUE, 0, 16 * sizeof(int), in_host, 0, NULL, NULL)
#else
// host: clEnqueueWriteBuffer(c.queue, in, CL_TRUE, 0, 16, in_host, 0, NULL, NULL)
#endif
// run: increment(in, out) global 16
// result: out = 1
kernel void increment(global const int *in, global int *out) {
    out[get_global_id(0)] = in[get_global_id(0)] + 1; // expect: uninitialized
}
