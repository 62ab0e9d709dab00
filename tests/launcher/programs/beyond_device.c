/* One kernel needs an extension that PoCL lacks, and another has a misaligned atomic. */
#include "snippet.h"

static void snippet(void) {
    cl_int values[3];
    cl_mem out = zeros(sizeof values);
    const char *sources[] = {
        "kernel void count(global int *out) { out[0] = sub_group_non_uniform_reduce_add(1); }",
        "kernel void count(global char *out) { atomic_inc((global int *)(out + 5)); }",
    };
    for (int i = 0; i < 2; i++) {
        if (built) clReleaseKernel(built);
        cl_kernel count = build(sources[i]);
        clSetKernelArg(count, 0, sizeof out, &out);
        size_t four = 4;
        clEnqueueNDRangeKernel(queue, count, 1, NULL, &four, &four, 0, NULL, NULL);
    }
    clEnqueueReadBuffer(queue, out, CL_TRUE, 0, sizeof values, values, 0, NULL, NULL);
    printf("%d %d\n", values[0], values[1]);
}
