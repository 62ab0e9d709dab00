/* Correct: a mapped buffer serves as pinned host memory, and is unmapped behind the transfer that uses it. */
#include "host.h"

int main(void) {
    Case c = host_open();
    cl_int status;
    cl_mem pinned = clCreateBuffer(c.context, CL_MEM_ALLOC_HOST_PTR, 8192, NULL, &status), data = host_ramp(&c, 2048);
    cl_int *host = clEnqueueMapBuffer(c.queue, pinned, CL_TRUE, CL_MAP_READ | CL_MAP_WRITE, 0, 8192, NO_EVENTS, &status);
    OK(status);
    OK(clEnqueueReadBuffer(c.queue, data, CL_TRUE, 0, 8192, host, NO_EVENTS));
    for (int i = 0; i < 2048; i++) host[i] *= 3;
    OK(clEnqueueWriteBuffer(c.queue, data, CL_FALSE, 0, 8192, host, NO_EVENTS));
    OK(clEnqueueUnmapMemObject(c.queue, pinned, host, NO_EVENTS));
    REQUIRE(host_element(&c, data, 2047) == 6141 && host_element(&c, pinned, 5) == 15);
    OK(clReleaseMemObject(pinned));
    OK(clReleaseMemObject(data));
    host_close(&c);
    return 0;
}
