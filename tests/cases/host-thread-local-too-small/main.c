/* The overrun of a thread-local array would reach the thread's own descriptor. */
#include "host.h"

#ifdef FIXED
static _Thread_local cl_int results[64];
#else
static _Thread_local cl_int results[16];
#endif

int main(void) {
    Case c = host_open();
    cl_mem buffer = host_ramp(&c, 64);
    OK(clEnqueueReadBuffer(c.queue, buffer, CL_TRUE, 0, 256, results, NO_EVENTS)); // expect: host-overflow
    REQUIRE(results[15] == 15);
    OK(clReleaseMemObject(buffer));
    host_close(&c);
    return 0;
}
