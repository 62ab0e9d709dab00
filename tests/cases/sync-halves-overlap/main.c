/* Two queues each take half of a buffer, but the halves share an element. */
#include "host.h"

// mention: bytes 2048 to 2051

int main(void) {
    Case c = case_open("");
    cl_command_queue other = host_queue(&c, 0);
    cl_kernel twice = case_kernel(&c, "twice");
    cl_mem buffer = host_ramp(&c, 1024);
    size_t first[] = {0, 512}, count[] = {513, 512};
#ifdef FIXED
    count[0] = 512;
#endif
    OK(clSetKernelArg(twice, 0, sizeof buffer, &buffer));
    OK(clEnqueueNDRangeKernel(c.queue, twice, 1, &first[0], &count[0], NULL, NO_EVENTS)); // expect: missing-sync
    OK(clEnqueueNDRangeKernel(other, twice, 1, &first[1], &count[1], NULL, NO_EVENTS)); // expect: missing-sync
    OK(clFinish(other));
    OK(clFinish(c.queue));
    OK(clReleaseKernel(twice));
    OK(clReleaseMemObject(buffer));
    OK(clReleaseCommandQueue(other));
    case_close(&c);
    return 0;
}
