/* `realloc` moves a large array, and the old pointer is used for a buffer that was created in between. */
#include "host.h"

int main(void) {
    Case c = host_open();
    size_t bytes = 4 << 20;
    cl_int *first = calloc(1, bytes);
    cl_int *grown = realloc(first, 16 * bytes); // expect: host-use-after-free
#ifdef FIXED
    first = grown;
#endif
    cl_mem buffer = case_buffer(&c, CL_MEM_READ_WRITE, bytes, NULL);
    OK(clEnqueueWriteBuffer(c.queue, buffer, CL_TRUE, 0, bytes, first, NO_EVENTS)); // expect: host-use-after-free
    free(grown);
    OK(clReleaseMemObject(buffer));
    host_close(&c);
    return 0;
}
