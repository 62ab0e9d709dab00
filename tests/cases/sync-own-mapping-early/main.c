/* The array that is read too early comes from `mmap`, as that of another allocator would. */
#include "host.h"

#include <sys/mman.h>

int main(void) {
    Case c = host_open();
    cl_mem buffer = host_ramp(&c, 4096);
    cl_int *values = mmap(NULL, 16384, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    OK(clEnqueueReadBuffer(c.queue, buffer, CL_FALSE, 0, 16384, values, NO_EVENTS)); // expect: missing-sync
#ifdef FIXED
    OK(clFinish(c.queue));
#endif
    REQUIRE(values[2000] == 2000); // expect: missing-sync
    OK(clFinish(c.queue));
    munmap(values, 16384);
    OK(clReleaseMemObject(buffer));
    host_close(&c);
    return 0;
}
