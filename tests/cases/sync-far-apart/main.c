/* Commands that nothing orders, with few and then with many others between them. */
#include "host.h"

#ifdef FIXED
#define WAIT(queue) OK(clFinish(queue))
#else
#define WAIT(queue)
#endif

static Case c;
static cl_command_queue other, unordered;
static const cl_int seven = 7;

static void rows(int count) {
    cl_mem buffer = host_ramp(&c, count);
    for (int y = 0; y < count; y++) OK(clEnqueueFillBuffer(c.queue, buffer, &seven, 4, 4 * y, 4, NO_EVENTS));
    WAIT(c.queue);
    OK(clEnqueueFillBuffer(other, buffer, &seven, 4, 0, 4, NO_EVENTS)); // expect: missing-sync
    OK(clFinish(other) || clFinish(c.queue) || clReleaseMemObject(buffer));
}

static void independent(int count) {
    cl_mem buffer = host_ramp(&c, count);
    cl_event last;
    for (int i = 0; i < count; i++)
        OK(clEnqueueFillBuffer(unordered, buffer, &seven, 4, 4 * i, 4, 0, NULL, i == count - 1 ? &last : NULL));
    OK(clWaitForEvents(1, &last) || clReleaseEvent(last));
    WAIT(unordered);
    for (int i = 0; i < count - 1; i++)
        OK(clEnqueueFillBuffer(other, buffer, &seven, 4, 4 * i, 4, NO_EVENTS)); // expect: missing-sync
    OK(clFinish(other) || clFinish(unordered) || clReleaseMemObject(buffer));
}

static void behind_a_launch(cl_kernel twice, int count) {
    cl_mem buffer = host_ramp(&c, 64);
    host_launch(c.queue, twice, buffer, 0, 32, NULL);
    for (int i = 0; i < count; i++) OK(clEnqueueMarkerWithWaitList(c.queue, NO_EVENTS));
    OK(clEnqueueFillBuffer(other, buffer, &seven, 4, 128, 4, NO_EVENTS));
    WAIT(c.queue);
    OK(clEnqueueFillBuffer(other, buffer, &seven, 4, 124, 4, NO_EVENTS)); // expect: missing-sync
    OK(clFinish(other) || clFinish(c.queue) || clReleaseMemObject(buffer));
}

int main(void) {
    c = case_open("");
    cl_kernel twice = case_kernel(&c, "twice");
    other = host_queue(&c, 0);
    unordered = host_queue(&c, CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE);
    /* The counts in the report show that none is missed: 2, 9 + 999, and 2. */
    int sizes[][3] = {{100, 10, 100}, {5000, 1000, 50000}};
    for (int i = 0; i < 2; i++) {
        rows(sizes[i][0]);
        independent(sizes[i][1]);
        behind_a_launch(twice, sizes[i][2]);
    }
    OK(clReleaseKernel(twice) || clReleaseCommandQueue(other) || clReleaseCommandQueue(unordered));
    case_close(&c);
    return 0;
}
