/* With AddressSanitizer's allocator, heap arrays are checked against its records. */
#include "host.h"

// cc: -fsanitize=address

int main(void) {
    Case c = host_open();
    cl_mem buffer = host_ramp(&c, 4096);
#ifdef FIXED
    cl_int *values = calloc(4096, sizeof *values);
#else
    cl_int *values = calloc(4096, 1);
#endif
    OK(clEnqueueReadBuffer(c.queue, buffer, CL_TRUE, 0, 16384, values, NO_EVENTS)); // expect: host-overflow
    OK(clEnqueueWriteBuffer(c.queue, buffer, CL_FALSE, 0, 256, values, NO_EVENTS)); // expect: host-use-after-free
#ifdef FIXED
    OK(clFinish(c.queue));
#endif
    free(values);
    OK(clReleaseMemObject(buffer));
    host_close(&c);
    return 0;
}
