/* One array is the source of several uploads that do not block. */
#include "host.h"

int main(void) {
    Case c = host_open();
    cl_mem buffer = host_ramp(&c, 8);
    cl_int pair[2] = {0};
    for (size_t i = 0; i < 4; i++) {
        pair[1] = 10 * (cl_int)i;
        OK(clEnqueueWriteBuffer(c.queue, buffer, CL_FALSE, 8 * i, 8, pair, NO_EVENTS)); // expect: missing-sync
#ifdef FIXED
        OK(clFinish(c.queue));
#endif
    }
    OK(clFinish(c.queue));
    OK(clReleaseMemObject(buffer));
    host_close(&c);
    return 0;
}
