// cl_intel_unified_shared_memory from C. Only one of its two ways to free waits for commands.
// mention: clMemBlockingFreeINTEL
#include "case.h"
#include <CL/cl_ext.h>

#define FETCH(name) name##_fn name = clGetExtensionFunctionAddressForPlatform(platform, #name); REQUIRE(name)

int main(void) {
    Case c = case_open("");
    cl_platform_id platform;
    OK(clGetPlatformIDs(1, &platform, NULL));
    FETCH(clDeviceMemAllocINTEL); FETCH(clHostMemAllocINTEL); FETCH(clMemFreeINTEL); FETCH(clMemBlockingFreeINTEL);
    FETCH(clGetMemAllocInfoINTEL); FETCH(clSetKernelArgMemPointerINTEL); FETCH(clEnqueueMemcpyINTEL);
    FETCH(clEnqueueMemFillINTEL); FETCH(clEnqueueMigrateMemINTEL);

    cl_int status, five = 5;
    size_t count = 16, size = count * sizeof(int), found;
    int *device = clDeviceMemAllocINTEL(c.context, c.device, NULL, size, 64, &status);
    int *host = clHostMemAllocINTEL(c.context, NULL, size, 0, &status);
    cl_uint type;
    OK(clGetMemAllocInfoINTEL(c.context, device + 3, CL_MEM_ALLOC_SIZE_INTEL, sizeof found, &found, NULL));
    OK(clGetMemAllocInfoINTEL(c.context, host + count, CL_MEM_ALLOC_TYPE_INTEL, sizeof type, &type, NULL));
    REQUIRE(found == size && type == CL_MEM_TYPE_UNKNOWN_INTEL);

    cl_kernel add = case_kernel(&c, "add");
    OK(clSetKernelArgMemPointerINTEL(add, 0, device));
    OK(clSetKernelArg(add, 1, sizeof five, &five));
    OK(clEnqueueMemFillINTEL(c.queue, device, &five, sizeof five, size, 0, NULL, NULL));
    OK(clEnqueueMigrateMemINTEL(c.queue, device, size, 0, 0, NULL, NULL));
    OK(clEnqueueNDRangeKernel(c.queue, add, 1, NULL, &count, NULL, 0, NULL, NULL));
    OK(clEnqueueMemcpyINTEL(c.queue, CL_FALSE, host, device, size, 0, NULL, NULL));
#ifdef FIXED
    OK(clMemBlockingFreeINTEL(c.context, device));
#else
    OK(clMemFreeINTEL(c.context, device)); // expect: use-after-free
#endif
    OK(clFinish(c.queue));
    REQUIRE(host[15] == 10);
    OK(clMemFreeINTEL(c.context, host));
    OK(clReleaseKernel(add));
    case_close(&c);
}
