/* The array grows while a read into it is under way. */
#include "host.h"

int main(void) {
    Case c = host_open();
    cl_mem buffer = host_ramp(&c, 4096);
    cl_int *values = malloc(16384);
    OK(clEnqueueReadBuffer(c.queue, buffer, CL_FALSE, 0, 16384, values, NO_EVENTS)); // expect: host-use-after-free
#ifdef FIXED
    OK(clFinish(c.queue));
#endif
    values = realloc(values, 32768); // expect: host-use-after-free
    OK(clFinish(c.queue));
    free(values);
    OK(clReleaseMemObject(buffer));
    host_close(&c);
    return 0;
}
