/* The host writes through two mappings that are for reading. Both writes take effect, as on most devices. */
#include "host.h"

#ifdef FIXED
enum { FLAGS = CL_MAP_READ | CL_MAP_WRITE };
#else
enum { FLAGS = CL_MAP_READ };
#endif

int main(void) {
    Case c = host_open();
    cl_int values[8] = {0};
    cl_mem over_array = clCreateBuffer(c.context, CL_MEM_USE_HOST_PTR, sizeof values, values, NULL);
    cl_int *view = clEnqueueMapBuffer(c.queue, over_array, CL_TRUE, FLAGS, 0, sizeof values, NO_EVENTS, NULL);
    view[3] = 9;
    OK(clEnqueueUnmapMemObject(c.queue, over_array, view, NO_EVENTS)); // expect: mapping

    cl_mem plain = host_ramp(&c, 8);
    view = clEnqueueMapBuffer(c.queue, plain, CL_TRUE, FLAGS, 0, sizeof values, NO_EVENTS, NULL);
    view[3] = 9; // expect: mapping
    OK(clEnqueueUnmapMemObject(c.queue, plain, view, NO_EVENTS));
    REQUIRE(host_element(&c, over_array, 3) == 9 && host_element(&c, plain, 3) == 9);
    OK(clReleaseMemObject(over_array) || clReleaseMemObject(plain));
    host_close(&c);
    return 0;
}
