/* The map fails, nobody looks, and the null pointer is used. */
#include "host.h"

int main(void) {
    Case c = host_open();
    cl_mem buffer = host_ramp(&c, 16);
#ifdef FIXED
    size_t size = 64;
#else
    size_t size = 256;
#endif
    cl_int *view = clEnqueueMapBuffer(c.queue, buffer, CL_TRUE, CL_MAP_WRITE, 0, size, NO_EVENTS, NULL); // expect: api-error
    view[1] = 5; // expect: host-crash
    OK(clEnqueueUnmapMemObject(c.queue, buffer, view, NO_EVENTS));
    OK(clReleaseMemObject(buffer));
    host_close(&c);
    return 0;
}
