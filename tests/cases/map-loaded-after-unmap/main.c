/* A file is read into a region that has been unmapped. */
#include "host.h"

#include <fcntl.h>
#include <unistd.h>

int main(void) {
    Case c = host_open();
    cl_mem buffer = host_ramp(&c, 64);
    int file = open("/dev/zero", O_RDONLY);
    void *view = clEnqueueMapBuffer(c.queue, buffer, CL_TRUE, CL_MAP_WRITE, 0, 256, NO_EVENTS, NULL);
#ifndef FIXED
    OK(clEnqueueUnmapMemObject(c.queue, buffer, view, NO_EVENTS)); // expect: mapping
#endif
    REQUIRE(read(file, view, 256) == 256); // expect: mapping
#ifdef FIXED
    OK(clEnqueueUnmapMemObject(c.queue, buffer, view, NO_EVENTS));
#endif
    close(file);
    OK(clReleaseMemObject(buffer));
    host_close(&c);
    return 0;
}
