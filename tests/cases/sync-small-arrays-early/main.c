/* Arrays that hold no whole page are used too early: one behind a buffer, and one by the C library. */
#include "host.h"

// cc: -fno-builtin

int main(void) {
    Case c = case_open("");
    cl_kernel twice = case_kernel(&c, "twice");
    cl_int values[4] = {1, 2, 3, 4}, copy[4], doubled[4] = {2, 4, 6, 8};
    cl_mem buffer = clCreateBuffer(c.context, CL_MEM_USE_HOST_PTR, sizeof values, values, NULL);
    host_launch(c.queue, twice, buffer, 0, 4, NULL);
#ifdef FIXED
    OK(clEnqueueReadBuffer(c.queue, buffer, CL_TRUE, 0, sizeof values, values, NO_EVENTS));
#endif
    volatile cl_int first = values[0]; // expect: missing-sync
    (void)first;

    OK(clEnqueueReadBuffer(c.queue, buffer, CL_FALSE, 0, sizeof copy, copy, NO_EVENTS));
#ifdef FIXED
    OK(clFinish(c.queue));
#endif
    volatile int order = memcmp(copy, doubled, sizeof copy); // expect: missing-sync
    (void)order;
    OK(clFinish(c.queue));

    OK(clEnqueueReadBuffer(c.queue, buffer, CL_FALSE, 0, sizeof copy, copy, NO_EVENTS));
#ifdef FIXED
    OK(clFinish(c.queue));
#endif
    memcpy(doubled, copy, sizeof copy); // expect: missing-sync
    OK(clFinish(c.queue));
    REQUIRE(copy[3] == 8);
    OK(clReleaseMemObject(buffer));
    OK(clReleaseKernel(twice));
    case_close(&c);
    return 0;
}
