/* The region is mapped for reading and then written, so the write is lost. */
#include "host.h"

int main(void) {
    Case c = host_open();
    cl_mem buffer = host_ramp(&c, 16);
    cl_int status;
#ifdef FIXED
    cl_map_flags flags = CL_MAP_READ | CL_MAP_WRITE;
#else
    cl_map_flags flags = CL_MAP_READ;
#endif
    cl_int *view = clEnqueueMapBuffer(c.queue, buffer, CL_TRUE, flags, 0, 64, NO_EVENTS, &status); // expect: mapping
    OK(status);
    view[3] = 2 * view[3]; // expect: mapping
    OK(clEnqueueUnmapMemObject(c.queue, buffer, view, NO_EVENTS));
    REQUIRE(host_element(&c, buffer, 3) == 6);
    OK(clReleaseMemObject(buffer));
    host_close(&c);
    return 0;
}
