/* A vector goes out of scope while an upload from it is pending. */
#include "host.h"

#include <vector>

int main() {
    Case c = host_open();
    cl_mem buffer = host_ramp(&c, 100);
    {
        std::vector<cl_int> sevens(100, 7);
        OK(clEnqueueWriteBuffer(c.queue, buffer, CL_FALSE, 0, 400, sevens.data(), NO_EVENTS)); // expect: host-use-after-free
#ifdef FIXED
        OK(clFinish(c.queue));
#endif
    } // expect: host-use-after-free
    REQUIRE(host_element(&c, buffer, 0) == 7);
    OK(clReleaseMemObject(buffer));
    host_close(&c);
}
