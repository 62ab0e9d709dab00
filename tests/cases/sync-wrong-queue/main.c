/* The host finishes another queue than the one that reads. That the read has run by then is luck. */
#include "host.h"

int main(void) {
    Case c = host_open();
    cl_command_queue transfers = host_queue(&c, 0);
    cl_mem buffer = host_ramp(&c, 4096), other = host_ramp(&c, 1);
    cl_int *values = malloc(16384);
    OK(clEnqueueReadBuffer(transfers, buffer, CL_FALSE, 0, 16384, values, NO_EVENTS)); // expect: missing-sync
    REQUIRE(host_element(&c, other, 0) == 0);
#ifdef FIXED
    OK(clFinish(transfers));
#endif
    REQUIRE(values[2048] == 2048); // expect: missing-sync
    OK(clReleaseCommandQueue(transfers));
    free(values);
    OK(clReleaseMemObject(buffer));
    OK(clReleaseMemObject(other));
    host_close(&c);
    return 0;
}
