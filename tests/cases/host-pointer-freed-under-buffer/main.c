/* A CL_MEM_USE_HOST_PTR buffer does not copy its array, which is freed as if it did. */
#include "host.h"

int main(void) {
    Case c = host_open();
    cl_int status, *values = calloc(64, sizeof(cl_int));
#ifdef FIXED
    cl_mem_flags flags = CL_MEM_COPY_HOST_PTR;
#else
    cl_mem_flags flags = CL_MEM_USE_HOST_PTR;
#endif
    cl_mem buffer = clCreateBuffer(c.context, flags, 256, values, &status); // expect: host-use-after-free
    OK(status);
    free(values); // expect: host-use-after-free
    REQUIRE(host_element(&c, buffer, 0) == 0);
    OK(clReleaseMemObject(buffer));
    host_close(&c);
    return 0;
}
