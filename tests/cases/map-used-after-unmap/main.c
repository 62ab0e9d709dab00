/* The pointer is kept after its region is unmapped. */
#include "host.h"

int main(void) {
    Case c = host_open();
    cl_mem buffer = host_ramp(&c, 16);
    cl_int status;
    cl_int *view = clEnqueueMapBuffer(c.queue, buffer, CL_TRUE, CL_MAP_WRITE, 0, 64, NO_EVENTS, &status);
    OK(status);
#ifdef FIXED
    view[3] = 30;
#endif
    OK(clEnqueueUnmapMemObject(c.queue, buffer, view, NO_EVENTS)); // expect: mapping
#ifndef FIXED
    view[3] = 30; // expect: mapping
#endif
    REQUIRE(host_element(&c, buffer, 3) == 30);
    OK(clReleaseMemObject(buffer));
    host_close(&c);
    return 0;
}
