/* The array on the stack has room for half of what is read into it. */
#include "host.h"

int main(void) {
    Case c = host_open();
    cl_mem buffer = host_ramp(&c, 64);
#ifdef FIXED
    cl_int values[64];
#else
    cl_int values[32]; // expect: host-overflow
#endif
    cl_int neighbour[4] = {-1, -1, -1, -1};
    OK(clEnqueueReadBuffer(c.queue, buffer, CL_TRUE, 0, 256, values, NO_EVENTS)); // expect: host-overflow
    REQUIRE(values[31] == 31 && neighbour[0] == -1);
    OK(clReleaseMemObject(buffer));
    host_close(&c);
    return 0;
}
