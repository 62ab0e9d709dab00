/* Asking once how far a command has got, or waiting for another queue, is not waiting for it. */
#include "host.h"

int main(void) {
    Case c = case_open("");
    cl_command_queue other = host_queue(&c, 0);
    cl_kernel twice = case_kernel(&c, "twice");
    cl_mem buffer = host_ramp(&c, 64), unrelated = host_ramp(&c, 64);
    cl_event launch;
    cl_int status, value;
    size_t count = 64;
    OK(clSetKernelArg(twice, 0, sizeof buffer, &buffer));
    OK(clEnqueueNDRangeKernel(other, twice, 1, NULL, &count, NULL, 0, NULL, &launch)); // expect: missing-sync
    OK(clFlush(other));
    REQUIRE(host_element(&c, unrelated, 3) == 3);
    OK(clGetEventInfo(launch, CL_EVENT_COMMAND_EXECUTION_STATUS, sizeof status, &status, NULL));
#ifdef FIXED
    while (status != CL_COMPLETE)
        OK(clGetEventInfo(launch, CL_EVENT_COMMAND_EXECUTION_STATUS, sizeof status, &status, NULL));
#endif
    OK(clEnqueueReadBuffer(c.queue, buffer, CL_TRUE, 12, 4, &value, NO_EVENTS)); // expect: missing-sync
    REQUIRE(value == 6);
    OK(clReleaseEvent(launch));
    OK(clReleaseKernel(twice));
    OK(clReleaseMemObject(buffer));
    OK(clReleaseMemObject(unrelated));
    OK(clReleaseCommandQueue(other));
    case_close(&c);
    return 0;
}
