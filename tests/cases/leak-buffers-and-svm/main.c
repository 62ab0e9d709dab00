/* Each round makes a buffer and a block of SVM, and keeps neither. */
#include "host.h"

int main(void) {
    Case c = host_open();
    for (int round = 0; round < 3; round++) {
        cl_mem buffer = clCreateBuffer(c.context, CL_MEM_READ_WRITE, 100, NULL, NULL); // expect: leak
        void *shared = clSVMAlloc(c.context, CL_MEM_READ_WRITE, 10, 0); // expect: leak
        REQUIRE(buffer && shared);
#ifdef FIXED
        OK(clReleaseMemObject(buffer));
        clSVMFree(c.context, shared);
#endif
    }
    host_close(&c);
    return 0;
}
