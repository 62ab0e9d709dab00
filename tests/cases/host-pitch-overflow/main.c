/* The host array holds the rectangle, but not with the gaps that its row pitch leaves. */
#include "host.h"

int main(void) {
    Case c = host_open();
    cl_mem buffer = host_ramp(&c, 64);
    size_t origin[3] = {0}, region[3] = {16, 8, 1};
    cl_int *corner = malloc(16 * 8);
#ifdef FIXED
    size_t pitch = 16;
#else
    size_t pitch = 32;
#endif
    OK(clEnqueueReadBufferRect(c.queue, buffer, CL_TRUE, origin, origin, region, 32, 0, pitch, 0, corner, NO_EVENTS)); // expect: host-overflow
    free(corner);
    OK(clReleaseMemObject(buffer));
    host_close(&c);
    return 0;
}
