/* The array behind a CL_MEM_USE_HOST_PTR buffer is read while a kernel may be writing it. */
#include "host.h"

int main(void) {
    Case c = case_open("");
    cl_kernel twice = case_kernel(&c, "twice");
    size_t count = 4096;
    cl_int *values = malloc(count * sizeof *values);
    for (size_t i = 0; i < count; i++) values[i] = i;
    cl_mem buffer = clCreateBuffer(c.context, CL_MEM_USE_HOST_PTR, count * sizeof *values, values, NULL);
    OK(clSetKernelArg(twice, 0, sizeof buffer, &buffer));
    OK(clEnqueueNDRangeKernel(c.queue, twice, 1, NULL, &count, NULL, NO_EVENTS)); // expect: missing-sync
#ifdef FIXED
    clEnqueueMapBuffer(c.queue, buffer, CL_TRUE, CL_MAP_READ, 0, count * sizeof *values, NO_EVENTS, NULL);
#endif
    REQUIRE(values[2000] == 4000); // expect: missing-sync
#ifdef FIXED
    OK(clEnqueueUnmapMemObject(c.queue, buffer, values, NO_EVENTS));
#endif
    OK(clFinish(c.queue));
    OK(clReleaseMemObject(buffer));
    free(values);
    OK(clReleaseKernel(twice));
    case_close(&c);
    return 0;
}
