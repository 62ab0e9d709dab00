/* The source of an upload is a large local array, and later calls grow the stack over what is left of it. */
#include "host.h"

#ifdef FIXED
#define BLOCKING CL_TRUE
#else
#define BLOCKING CL_FALSE
#endif

static void clear(cl_command_queue queue, cl_mem buffer, size_t count) {
    cl_int zeros[count];
    memset(zeros, 0, sizeof zeros);
    OK(clEnqueueWriteBuffer(queue, buffer, BLOCKING, 0, sizeof zeros, zeros, NO_EVENTS)); // expect: host-use-after-free
}

int main(void) {
    Case c = host_open();
    cl_mem buffer = host_ramp(&c, 8192);
    /* The padding moves the array's first whole page to every depth of the calls that follow. */
    for (size_t padding = 16; padding <= 4096; padding += 16) {
        volatile char pad[padding];
        pad[0] = 0;
        clear(c.queue, buffer, 4096);
        OK(clFinish(c.queue));
    }
    OK(clReleaseMemObject(buffer));
    host_close(&c);
    return 0;
}
