/* Each failed call says which rule it broke, except those that programs make to find out what a device has. */
#include "host.h"

int main(void) {
    Case c = host_open();
    cl_int host[64] = {0};
    cl_mem buffer = clCreateBuffer(c.context, CL_MEM_READ_WRITE, 64, NULL, NULL);
    cl_event marked;
    cl_ulong time;
    OK(clEnqueueMarkerWithWaitList(c.queue, 0, NULL, &marked));
    clCreateBuffer(c.context, CL_MEM_READ_ONLY, sizeof host, host, NULL); // expect: api-error
    clEnqueueWriteBuffer(c.queue, buffer, CL_TRUE, 0, sizeof host, host, NO_EVENTS); // expect: api-error
    clGetEventProfilingInfo(marked, CL_PROFILING_COMMAND_END, sizeof time, &time, NULL); // expect: api-error
    REQUIRE(!clCreateContextFromType(NULL, CL_DEVICE_TYPE_ACCELERATOR, NULL, NULL, NULL));
    FAILS(CL_INVALID_VALUE, clGetDeviceInfo(c.device, 0x4000, sizeof time, &time, NULL));
    OK(clReleaseEvent(marked));
    OK(clReleaseMemObject(buffer));
    host_close(&c);
    return 0;
}
