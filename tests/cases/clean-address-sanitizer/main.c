/* Correct, and built with another allocator, which gets every call. */
#include "host.h"

// cc: -fsanitize=address

int main(void) {
    Case c = host_open();
    cl_mem buffer = host_ramp(&c, 4096);
    cl_int *values = realloc(malloc(16), 16384), local[8];
    OK(clEnqueueReadBuffer(c.queue, buffer, CL_FALSE, 0, 16384, values, NO_EVENTS));
    OK(clEnqueueReadBuffer(c.queue, buffer, CL_TRUE, 0, sizeof local, local, NO_EVENTS));
    REQUIRE(values[4095] == 4095 && local[7] == 7);
    free(values);
    OK(clReleaseMemObject(buffer));
    host_close(&c);
    return 0;
}
