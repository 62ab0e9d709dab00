/* The upload does not block, and its source is a local variable of a function that returns. */
#include "host.h"

static void set_first(cl_command_queue queue, cl_mem buffer, cl_int value) {
#ifdef FIXED
    OK(clEnqueueWriteBuffer(queue, buffer, CL_TRUE, 0, sizeof value, &value, NO_EVENTS));
#else
    OK(clEnqueueWriteBuffer(queue, buffer, CL_FALSE, 0, sizeof value, &value, NO_EVENTS)); // expect: host-use-after-free
#endif
}

int main(void) {
    Case c = host_open();
    cl_mem buffer = host_ramp(&c, 4);
    set_first(c.queue, buffer, 7);
    OK(clFinish(c.queue));
    OK(clReleaseMemObject(buffer));
    host_close(&c);
    return 0;
}
