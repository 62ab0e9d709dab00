/* Each step works on clsan's device, but not on every GPU. The repaired form is just at the limits. */
#include "host.h"

// clsan: --portability --constant-memory 128K

#ifdef FIXED
enum { MORE = 0 };
#else
enum { MORE = 128 };
#endif

int main(void) {
    Case c = case_open("");
    cl_kernel staged = case_kernel(&c, "staged"), looked_up = case_kernel(&c, "looked_up");
    cl_mem values = host_ramp(&c, 1024), table = host_ramp(&c, 16384 + MORE);
    size_t usual = 256, large = 256 + MORE;
    OK(clSetKernelArg(staged, 0, sizeof values, &values));
    OK(clSetKernelArg(staged, 1, 4096, NULL));
    OK(clEnqueueNDRangeKernel(c.queue, staged, 1, NULL, &large, &large, NO_EVENTS)); // expect: portability
    OK(clSetKernelArg(staged, 1, 32768 + MORE, NULL));
    OK(clEnqueueNDRangeKernel(c.queue, staged, 1, NULL, &usual, &usual, NO_EVENTS)); // expect: portability
    OK(clSetKernelArg(looked_up, 0, sizeof values, &values));
    OK(clSetKernelArg(looked_up, 1, sizeof table, &table));
    OK(clEnqueueNDRangeKernel(c.queue, looked_up, 1, NULL, &usual, NULL, NO_EVENTS)); // expect: portability
    cl_buffer_region region = {512 + MORE, 64};
    cl_mem part = clCreateSubBuffer(values, 0, CL_BUFFER_CREATE_TYPE_REGION, &region, NULL); // expect: portability

    cl_mem objects[] = {part, values, table};
    for (int i = 0; i < 3; i++) OK(clReleaseMemObject(objects[i]));
    OK(clReleaseKernel(staged));
    OK(clReleaseKernel(looked_up));
    case_close(&c);
    return 0;
}
