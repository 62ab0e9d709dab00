/* An array is uploaded after it was freed, when `malloc` would have given its bytes to the next. */
#include "host.h"

int main(void) {
    Case c = host_open();
    cl_mem buffer = host_ramp(&c, 4096);
    for (size_t size = 64; size <= 16384; size *= 256) {
        char *old = calloc(1, size);
#ifndef FIXED
        free(old);
#endif
        char *next = memset(malloc(size), 1, size);
        OK(clEnqueueWriteBuffer(c.queue, buffer, CL_TRUE, 0, size, old, NO_EVENTS)); // expect: host-use-after-free
        free(next);
    }
    OK(clReleaseMemObject(buffer));
    host_close(&c);
    return 0;
}
