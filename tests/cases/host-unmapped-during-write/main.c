/* A mapping of the program's own is removed while an upload from it is pending. */
#include "host.h"

#include <sys/mman.h>

enum { BYTES = 8192 };

int main(void) {
    Case c = host_open();
    cl_mem buffer = host_ramp(&c, BYTES / 4);
    OK(clEnqueueMarkerWithWaitList(c.queue, NO_EVENTS));
    void *data = mmap(NULL, BYTES, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    OK(clEnqueueWriteBuffer(c.queue, buffer, CL_FALSE, 0, BYTES, data, NO_EVENTS)); // expect: host-use-after-free
#ifdef FIXED
    OK(clFinish(c.queue));
#endif
    munmap(data, BYTES);
    OK(clFinish(c.queue));
    OK(clReleaseMemObject(buffer));
    host_close(&c);
    return 0;
}
