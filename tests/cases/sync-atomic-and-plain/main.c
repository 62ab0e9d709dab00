/* A counter is read while a kernel on an out-of-order queue may still be counting. */
#include "host.h"

int main(void) {
    Case c = case_open("");
    cl_command_queue queue = host_queue(&c, CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE);
    cl_kernel count = case_kernel(&c, "count"), copy = case_kernel(&c, "copy");
    cl_mem buffer = host_ramp(&c, 2);
    size_t items = 64;
    OK(clSetKernelArg(count, 0, sizeof buffer, &buffer));
    OK(clSetKernelArg(copy, 0, sizeof buffer, &buffer));
    OK(clEnqueueNDRangeKernel(queue, count, 1, NULL, &items, NULL, NO_EVENTS)); // expect: missing-sync
#ifdef FIXED
    OK(clEnqueueBarrierWithWaitList(queue, NO_EVENTS));
#endif
    OK(clEnqueueTask(queue, copy, NO_EVENTS)); // expect: missing-sync
    OK(clFinish(queue));
    REQUIRE(host_element(&c, buffer, 1) == 64);
    OK(clReleaseKernel(count));
    OK(clReleaseKernel(copy));
    OK(clReleaseMemObject(buffer));
    OK(clReleaseCommandQueue(queue));
    case_close(&c);
    return 0;
}
