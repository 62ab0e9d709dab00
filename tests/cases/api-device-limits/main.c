/* The options set what the device says, and what it refuses. The repaired form is just at each limit. */
#include "host.h"

// clsan: --max-work-group-size 64 --local-memory 1K --constant-memory 2K --global-memory 1M --max-allocation 512K
// clsan: --compute-units 3 --sub-buffer-alignment 256

#ifdef FIXED
enum { MORE = 0 };
#else
enum { MORE = 128 };
#endif
#define GIVES(code, call) FAILS(MORE ? (code) : CL_SUCCESS, call)

static cl_ulong ask(Case *c, cl_device_info name) {
    cl_ulong value = 0;
    OK(clGetDeviceInfo(c->device, name, sizeof value, &value, NULL));
    return value;
}

int main(void) {
    Case c = case_open("");
    REQUIRE(ask(&c, CL_DEVICE_MAX_WORK_GROUP_SIZE) == 64 && ask(&c, CL_DEVICE_LOCAL_MEM_SIZE) == 1024);
    REQUIRE(ask(&c, CL_DEVICE_MAX_CONSTANT_BUFFER_SIZE) == 2048 && ask(&c, CL_DEVICE_GLOBAL_MEM_SIZE) == 1 << 20);
    REQUIRE(ask(&c, CL_DEVICE_MAX_MEM_ALLOC_SIZE) == 1 << 19 && ask(&c, CL_DEVICE_MAX_COMPUTE_UNITS) == 3);
    REQUIRE(ask(&c, CL_DEVICE_MEM_BASE_ADDR_ALIGN) == 256 * 8);

    cl_int status;
    cl_mem half = clCreateBuffer(c.context, 0, (1 << 19) + MORE, NULL, &status); // expect: api-error
    GIVES(CL_INVALID_BUFFER_SIZE, status);
    if (!half) half = clCreateBuffer(c.context, 0, 1 << 19, NULL, NULL);
    cl_mem values = host_ramp(&c, 512 + MORE);
    cl_mem rest = clCreateBuffer(c.context, 0, (1 << 19) - 2048, NULL, &status); // expect: api-error
    GIVES(CL_MEM_OBJECT_ALLOCATION_FAILURE, status);
    if (rest) OK(clReleaseMemObject(rest));
    /* What is released is free again, even if a command was left to use it. */
    for (int round = 0; round < 4; round++) {
        cl_mem passing = case_buffer(&c, 0, 400000, NULL);
        OK(clEnqueueFillBuffer(c.queue, passing, &round, 4, 0, 400000, NO_EVENTS));
        OK(clReleaseMemObject(passing));
    }
    cl_buffer_region region = {256 + MORE, 64};
    cl_mem part = clCreateSubBuffer(half, 0, CL_BUFFER_CREATE_TYPE_REGION, &region, &status); // expect: api-error
    GIVES(CL_MISALIGNED_SUB_BUFFER_OFFSET, status);
    if (part) OK(clReleaseMemObject(part));

    cl_kernel staged = case_kernel(&c, "staged"), looked_up = case_kernel(&c, "looked_up");
    size_t usual = 64, large = 64 + MORE;
    OK(clSetKernelArg(staged, 0, sizeof half, &half));
    OK(clSetKernelArg(staged, 1, 1024, NULL));
    status = clEnqueueNDRangeKernel(c.queue, staged, 1, NULL, &large, &large, NO_EVENTS); // expect: api-error
    GIVES(CL_INVALID_WORK_GROUP_SIZE, status);
    OK(clSetKernelArg(staged, 1, 1024 + MORE, NULL));
    status = clEnqueueNDRangeKernel(c.queue, staged, 1, NULL, &usual, NULL, NO_EVENTS); // expect: api-error
    GIVES(CL_OUT_OF_RESOURCES, status);
    OK(clSetKernelArg(looked_up, 0, sizeof half, &half));
    OK(clSetKernelArg(looked_up, 1, sizeof values, &values));
    status = clEnqueueNDRangeKernel(c.queue, looked_up, 1, NULL, &usual, NULL, NO_EVENTS); // expect: api-error
    GIVES(CL_OUT_OF_RESOURCES, status);

    OK(clReleaseMemObject(half));
    OK(clReleaseMemObject(values));
    OK(clReleaseKernel(staged));
    OK(clReleaseKernel(looked_up));
    case_close(&c);
    return 0;
}
