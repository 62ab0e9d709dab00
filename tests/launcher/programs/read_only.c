/* One helper creates three read-only buffers of one size, and one line of a kernel writes to them all. */
#include "snippet.h"

static void clear_new_buffer(cl_kernel clear) {
    cl_mem buffer = clCreateBuffer(context, CL_MEM_READ_ONLY, 64, NULL, NULL);
    clSetKernelArg(clear, 0, sizeof buffer, &buffer);
    launch(clear, 16);
    clReleaseMemObject(buffer);
}

static void snippet(void) {
    cl_kernel clear = build("kernel void clear(global int *memory) { memory[get_global_id(0)] = 0; }");
    clear_new_buffer(clear);
    clear_new_buffer(clear);
    clear_new_buffer(clear);
}
