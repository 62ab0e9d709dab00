/* Correct: commands that nothing orders share buffers, but never a byte that one of them writes. */
#include "host.h"

enum { COUNT = 4096, HALF = COUNT / 2 };

int main(void) {
    Case c = case_open("");
    cl_command_queue other = host_queue(&c, 0);
    cl_kernel twice = case_kernel(&c, "twice"), evens = case_kernel(&c, "evens"), odds = case_kernel(&c, "odds");
    cl_kernel count = case_kernel(&c, "count");
    cl_mem buffer = host_ramp(&c, COUNT);

    /* Halves. */
    host_launch(c.queue, twice, buffer, 0, HALF, NULL);
    host_launch(other, twice, buffer, HALF, HALF, NULL);
    OK(clFinish(other));
    OK(clFinish(c.queue));
    REQUIRE(host_element(&c, buffer, COUNT - 1) == 2 * (COUNT - 1));

    /* A transfer beside a kernel. */
    host_launch(other, twice, buffer, 0, HALF, NULL);
    REQUIRE(host_element(&c, buffer, HALF) == 2 * HALF);
    OK(clFinish(other));

    /* A mapping beside a kernel. */
    cl_int *view = clEnqueueMapBuffer(c.queue, buffer, CL_TRUE, CL_MAP_WRITE, 4 * HALF, 4 * HALF, NO_EVENTS, NULL);
    host_launch(c.queue, twice, buffer, 0, HALF, NULL);
    view[0] = -1;
    OK(clEnqueueUnmapMemObject(c.queue, buffer, view, NO_EVENTS));
    REQUIRE(host_element(&c, buffer, 1) == 8 && host_element(&c, buffer, HALF) == -1);

    /* Every other element. */
    host_launch(c.queue, evens, buffer, 0, HALF, NULL);
    host_launch(other, odds, buffer, 0, HALF, NULL);
    OK(clFinish(other));
    REQUIRE(host_element(&c, buffer, 6) == 0 && host_element(&c, buffer, 7) == 1);

    /* One counter, changed only by atomics. */
    host_launch(c.queue, count, buffer, 0, 100, NULL);
    host_launch(other, count, buffer, 0, 100, NULL);
    OK(clFinish(other));
    REQUIRE(host_element(&c, buffer, 0) == 200);

    cl_kernel kernels[] = {twice, evens, odds, count};
    for (int i = 0; i < 4; i++) OK(clReleaseKernel(kernels[i]));
    OK(clReleaseMemObject(buffer));
    OK(clReleaseCommandQueue(other));
    case_close(&c);
    return 0;
}
