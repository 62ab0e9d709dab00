/* Correct on the default device. Without --portability, nothing is said of smaller ones. */
#include "host.h"

int main(void) {
    Case c = case_open("");
    cl_kernel staged = case_kernel(&c, "staged");
    cl_mem values = host_ramp(&c, 2048);
    cl_buffer_region region = {128, 4096};
    cl_mem part = clCreateSubBuffer(values, 0, CL_BUFFER_CREATE_TYPE_REGION, &region, NULL);
    size_t items = 1024;
    OK(clSetKernelArg(staged, 0, sizeof part, &part));
    OK(clSetKernelArg(staged, 1, 65536, NULL));
    OK(clEnqueueNDRangeKernel(c.queue, staged, 1, NULL, &items, &items, NO_EVENTS));
    REQUIRE(host_element(&c, values, 1055) == 1);
    OK(clReleaseMemObject(part));
    OK(clReleaseMemObject(values));
    OK(clReleaseKernel(staged));
    case_close(&c);
    return 0;
}
