/* Regions are mapped with a count where bytes were meant. Only the second overrun reaches another page. */
#include "host.h"

#ifdef FIXED
enum { UNIT = sizeof(cl_int) };
#else
enum { UNIT = 1 };
#endif

int main(void) {
    Case c = host_open();
    cl_mem buffer = host_ramp(&c, 2000);
    cl_int *few = clEnqueueMapBuffer(c.queue, buffer, CL_TRUE, CL_MAP_WRITE, 0, 100 * UNIT, NO_EVENTS, NULL);
    for (int i = 0; i < 100; i++) few[i] = i;
    OK(clEnqueueUnmapMemObject(c.queue, buffer, few, NO_EVENTS)); // expect: mapping

    cl_int *many = clEnqueueMapBuffer(c.queue, buffer, CL_TRUE, CL_MAP_READ, 0, 2000 * UNIT, NO_EVENTS, NULL);
    volatile cl_int last = many[1999]; // expect: mapping
    (void)last;
    OK(clEnqueueUnmapMemObject(c.queue, buffer, many, NO_EVENTS));
    OK(clReleaseMemObject(buffer));
    host_close(&c);
    return 0;
}
