/* The host may use the part of fine-grained SVM that a kernel leaves alone, but not the rest. */
#include "host.h"

int main(void) {
    Case c = case_open("");
    cl_kernel twice = case_kernel(&c, "twice");
    cl_int *shared = clSVMAlloc(c.context, CL_MEM_READ_WRITE | CL_MEM_SVM_FINE_GRAIN_BUFFER, 256, 0);
    size_t count = 32;
    for (int i = 0; i < 64; i++) shared[i] = i;
    OK(clSetKernelArgSVMPointer(twice, 0, shared));
    OK(clEnqueueNDRangeKernel(c.queue, twice, 1, NULL, &count, NULL, NO_EVENTS));
    shared[32] = -1;
    OK(clFinish(c.queue));

    OK(clEnqueueNDRangeKernel(c.queue, twice, 1, NULL, &count, NULL, NO_EVENTS)); // expect: missing-sync
#ifdef FIXED
    OK(clFinish(c.queue));
#endif
    REQUIRE(shared[32] == -1 && shared[31] == 124); // expect: missing-sync
    OK(clFinish(c.queue));
    clSVMFree(c.context, shared);
    OK(clReleaseKernel(twice));
    case_close(&c);
    return 0;
}
