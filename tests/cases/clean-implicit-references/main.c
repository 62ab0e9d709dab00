/* Correct: OpenCL keeps a context and a buffer for as long as their children are left, and hands their handles
 * back. */
#include "host.h"

int main(void) {
    Case c = host_open();
    cl_int status;
    cl_context context = clCreateContextFromType(NULL, CL_DEVICE_TYPE_CPU, NULL, NULL, &status), found;
    cl_mem whole = clCreateBuffer(context, CL_MEM_READ_WRITE, 256, NULL, &status), parent;
    cl_mem part = clCreateSubBuffer(whole, 0, CL_BUFFER_CREATE_TYPE_REGION, &(cl_buffer_region){128, 64}, &status);
    OK(status);
    OK(clReleaseContext(context));
    OK(clReleaseMemObject(whole));
    OK(clGetMemObjectInfo(part, CL_MEM_ASSOCIATED_MEMOBJECT, sizeof parent, &parent, NULL));
    OK(clRetainMemObject(parent));
    OK(clGetMemObjectInfo(parent, CL_MEM_CONTEXT, sizeof found, &found, NULL));
    REQUIRE(parent == whole && found == context);
    OK(clRetainContext(found));
    OK(clReleaseMemObject(parent));
    OK(clReleaseMemObject(part));
    OK(clReleaseContext(found));
    host_close(&c);
    return 0;
}
