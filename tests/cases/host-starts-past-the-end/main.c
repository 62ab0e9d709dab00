/* A transfer that starts beyond its array is checked against that array, and not against what happens to lie there. */
#include "host.h"

#ifdef FIXED
enum { HALVES = 2, ROWS = 24 };
#else
enum { HALVES = 1, ROWS = 16 };
#endif

int main(void) {
    Case c = host_open();
    cl_mem buffer = host_ramp(&c, 1024);
    cl_int *values = malloc(HALVES * 400), *tile = malloc(ROWS * 64), *neighbour = malloc(4096);
    OK(clEnqueueReadBuffer(c.queue, buffer, CL_TRUE, 400, 400, values + 100, NO_EVENTS)); // expect: host-overflow

    size_t from[3] = {0, 0, 0}, to[3] = {0, 20, 0}, region[3] = {64, 4, 1};
    // expect next: host-overflow
    OK(clEnqueueReadBufferRect(c.queue, buffer, CL_TRUE, from, to, region, 64, 0, 64, 0, tile, NO_EVENTS));
    free(values);
    free(tile);
    free(neighbour);
    OK(clReleaseMemObject(buffer));
    host_close(&c);
    return 0;
}
