/* Two owners release a buffer that was retained for only one of them. */
#include "host.h"

int main(void) {
    Case c = host_open();
    cl_mem buffer = host_ramp(&c, 4), copy = buffer;
#ifdef FIXED
    OK(clRetainMemObject(copy));
#endif
    OK(clReleaseMemObject(buffer)); // expect: invalid-handle
    clReleaseMemObject(copy); // expect: invalid-handle
    host_close(&c);
    return 0;
}
