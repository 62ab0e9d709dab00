/* A kernel runs from a sub-buffer on into the rest of a CL_MEM_USE_HOST_PTR array, and its writes take effect. */
#include "host.h"

enum { N = 4096 };

int main(void) {
    Case c = case_open("");
    cl_kernel add = case_kernel(&c, "add");
    static cl_int values[N];
    cl_mem whole = clCreateBuffer(c.context, CL_MEM_USE_HOST_PTR, sizeof values, values, NULL);
    for (int i = 0; i < N; i++) values[i] = i;
#ifdef FIXED
    cl_buffer_region region = {0, sizeof values};
#else
    cl_buffer_region region = {0, 512};
#endif
    cl_mem part = clCreateSubBuffer(whole, 0, CL_BUFFER_CREATE_TYPE_REGION, &region, NULL);
    host_launch(c.queue, add, part, 0, N, NULL);
    for (int i = 0; i < N; i++) REQUIRE(host_element(&c, whole, i) == i + 1);
    OK(clReleaseMemObject(part) || clReleaseMemObject(whole) || clReleaseKernel(add));
    case_close(&c);
    return 0;
}
