/* A row of a rectangle changes while it is on its way. The gaps between the rows are the program's to use. */
#include "host.h"

int main(void) {
    Case c = host_open();
    cl_mem buffer = host_ramp(&c, 1024);
    cl_int(*grid)[64] = calloc(32, sizeof *grid);
    size_t origin[3] = {0, 0, 0}, left_half[3] = {sizeof *grid / 2, 32, 1};
    // expect next: missing-sync
    OK(clEnqueueWriteBufferRect(c.queue, buffer, CL_FALSE, origin, origin, left_half, 0, 0, 256, 0, grid, NO_EVENTS));
    for (int row = 0; row < 32; row++) grid[row][32] = grid[row][63] = 1;
#ifdef FIXED
    OK(clFinish(c.queue));
#endif
    grid[20][31] = 1;
    OK(clFinish(c.queue));
    free(grid);
    OK(clReleaseMemObject(buffer));
    host_close(&c);
    return 0;
}
