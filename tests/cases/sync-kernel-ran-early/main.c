/* The kernel is under way or over when the other queue reads, but nothing in the program says so. */
#include "host.h"

#include <semaphore.h>

// mention: bytes 28 to 31

static void CL_CALLBACK post(cl_event event, cl_int status, void *semaphore) { sem_post(semaphore); }

int main(void) {
    Case c = case_open("");
    cl_command_queue other = host_queue(&c, 0);
    cl_kernel twice = case_kernel(&c, "twice");
    cl_mem buffer = host_ramp(&c, 1024);
    cl_event launch;
    cl_int value;
    size_t count = 512;
    sem_t started;
    sem_init(&started, 0, 0);
    OK(clSetKernelArg(twice, 0, sizeof buffer, &buffer));
    OK(clEnqueueNDRangeKernel(other, twice, 1, NULL, &count, NULL, 0, NULL, &launch)); // expect: missing-sync
    OK(clSetEventCallback(launch, CL_RUNNING, post, &started));
    sem_wait(&started);
    REQUIRE(host_element(&c, buffer, 512) == 512);
#ifdef FIXED
    OK(clWaitForEvents(1, &launch));
#endif
    OK(clEnqueueReadBuffer(c.queue, buffer, CL_TRUE, 28, 4, &value, NO_EVENTS)); // expect: missing-sync
    REQUIRE(value == 14);
    OK(clReleaseEvent(launch));
    OK(clReleaseKernel(twice));
    OK(clReleaseMemObject(buffer));
    OK(clReleaseCommandQueue(other));
    case_close(&c);
    return 0;
}
