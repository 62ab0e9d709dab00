/* The table is copied from its second entry on, with the size of the whole. */
#include "host.h"

static const cl_int table[16] = {1, 2, 3};

int main(void) {
    Case c = host_open();
    cl_int status;
#ifdef FIXED
    size_t size = sizeof table - sizeof *table;
#else
    size_t size = sizeof table;
#endif
    cl_mem buffer = clCreateBuffer(c.context, CL_MEM_COPY_HOST_PTR, size, (void *)&table[1], &status); // expect: host-overflow
    OK(status);
    REQUIRE(host_element(&c, buffer, 1) == 3);
    OK(clReleaseMemObject(buffer));
    host_close(&c);
    return 0;
}
