/* Correct: unordered commands touch interleaved columns of one buffer, and an in-order queue passes data
 * through one host array without waiting. */
#include "host.h"

int main(void) {
    Case c = host_open();
    cl_command_queue queue = host_queue(&c, CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE);
    cl_mem grid = host_ramp(&c, 64), ramp = host_ramp(&c, 64);
    for (size_t column = 0; column < 8; column++) {
        size_t from[3] = {4 * column}, to[3] = {4 * (7 - column)}, region[3] = {4, 8, 1};
        OK(clEnqueueCopyBufferRect(queue, ramp, grid, from, to, region, 32, 0, 32, 0, NO_EVENTS));
    }
    OK(clFinish(queue));

    cl_int relay[64] = {0};
    OK(clEnqueueReadBuffer(c.queue, grid, CL_FALSE, 0, sizeof relay, relay, NO_EVENTS));
    OK(clEnqueueWriteBuffer(c.queue, ramp, CL_FALSE, 0, sizeof relay, relay, NO_EVENTS));
    REQUIRE(host_element(&c, ramp, 8) == 15);

    OK(clReleaseMemObject(grid));
    OK(clReleaseMemObject(ramp));
    OK(clReleaseCommandQueue(queue));
    host_close(&c);
    return 0;
}
