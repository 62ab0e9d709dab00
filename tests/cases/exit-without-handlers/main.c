/* A worker flushes a kernel that overruns its buffer, and leaves by _exit, as forked workers do. */
#include "case.h"
#include <unistd.h>

enum { N = 64 };

int main(void) {
    Case c = case_open("");
    cl_kernel kernel = case_kernel(&c, "run");
    cl_mem buffer = case_buffer(&c, CL_MEM_READ_WRITE, N * sizeof(cl_int), NULL);
    OK(clSetKernelArg(kernel, 0, sizeof buffer, &buffer));

    size_t global = N;
    OK(clEnqueueNDRangeKernel(c.queue, kernel, 1, NULL, &global, NULL, 0, NULL, NULL));
    OK(clFlush(c.queue));
    _exit(0);
}
