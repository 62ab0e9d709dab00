/* One variable is the source of several uploads that do not block. */
#include "host.h"

int main(void) {
    Case c = host_open();
    cl_mem buffer = host_ramp(&c, 4);
    cl_int value;
    for (size_t i = 0; i < 4; i++) {
        value = 10 * (cl_int)i;
        OK(clEnqueueWriteBuffer(c.queue, buffer, CL_FALSE, 4 * i, 4, &value, NO_EVENTS)); // expect: missing-sync
#ifdef FIXED
        OK(clFinish(c.queue));
#endif
    }
    OK(clFinish(c.queue));
    OK(clReleaseMemObject(buffer));
    host_close(&c);
    return 0;
}
