/* A blocking read waits for a user event that is set only after it. */
#include "host.h"

#ifdef FIXED
enum { BLOCKS = CL_FALSE };
#else
enum { BLOCKS = CL_TRUE };
#endif

int main(void) {
    Case c = host_open();
    cl_mem buffer = host_ramp(&c, 16);
    cl_event go = clCreateUserEvent(c.context, NULL); // expect: hang
    cl_int value;
    OK(clEnqueueReadBuffer(c.queue, buffer, BLOCKS, 12, sizeof value, &value, 1, &go, NULL)); // expect: hang
    OK(clSetUserEventStatus(go, CL_COMPLETE));
    OK(clFinish(c.queue));
    REQUIRE(value == 3);
    OK(clReleaseEvent(go));
    OK(clReleaseMemObject(buffer));
    host_close(&c);
    return 0;
}
