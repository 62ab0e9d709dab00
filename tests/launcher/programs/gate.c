/* An overrun makes one work-item leave before a barrier, and two lines use an unwritten buffer. */
#include "snippet.h"

static void snippet(void) {
    cl_kernel gate = build("kernel void gate(global const int *flags, global int *out) {\n"
                           "    int i = get_global_id(0);\n"
                           "    if (out[i] == 1) out[8 + i] = 1;\n"
                           "    if (out[i] == 2) out[8 + i] = 2;\n"
                           "    if (flags[i] != 1) return;\n"
                           "    barrier(CLK_LOCAL_MEM_FENCE);\n"
                           "}");
    cl_int ones[7] = {1, 1, 1, 1, 1, 1, 1};
    cl_mem flags = clCreateBuffer(context, CL_MEM_COPY_HOST_PTR, sizeof ones, ones, NULL);
    cl_mem out = clCreateBuffer(context, 0, 64, NULL, NULL);
    clSetKernelArg(gate, 0, sizeof flags, &flags);
    clSetKernelArg(gate, 1, sizeof out, &out);
    launch(gate, 8);
    clReleaseMemObject(flags);
    clReleaseMemObject(out);
}
