/* A map that does not block returns its pointer before the data is there. */
#include "host.h"

int main(void) {
    Case c = host_open();
    cl_mem buffer = host_ramp(&c, 16);
    cl_int status;
    cl_int *view = clEnqueueMapBuffer(c.queue, buffer, CL_FALSE, CL_MAP_READ, 0, 64, NO_EVENTS, &status); // expect: missing-sync
    OK(status);
#ifdef FIXED
    OK(clFinish(c.queue));
#endif
    REQUIRE(view[3] == 3); // expect: missing-sync
    OK(clEnqueueUnmapMemObject(c.queue, buffer, view, NO_EVENTS));
    OK(clReleaseMemObject(buffer));
    host_close(&c);
    return 0;
}
