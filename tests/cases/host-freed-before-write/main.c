/* The array is freed before it is uploaded. */
#include "host.h"

int main(void) {
    Case c = host_open();
    cl_mem buffer = host_ramp(&c, 64);
    cl_int *zeros = calloc(64, sizeof(cl_int));
#ifndef FIXED
    free(zeros); // expect: host-use-after-free
#endif
    OK(clEnqueueWriteBuffer(c.queue, buffer, CL_TRUE, 0, 256, zeros, NO_EVENTS)); // expect: host-use-after-free
#ifdef FIXED
    free(zeros);
#endif
    OK(clReleaseMemObject(buffer));
    host_close(&c);
    return 0;
}
