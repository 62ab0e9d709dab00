/* Coarse-grained SVM is written without being mapped. */
#include "host.h"

int main(void) {
    Case c = host_open();
    cl_int *shared = clSVMAlloc(c.context, CL_MEM_READ_WRITE, 64, 0);
#ifdef FIXED
    OK(clEnqueueSVMMap(c.queue, CL_TRUE, CL_MAP_WRITE, shared, 64, NO_EVENTS));
#endif
    for (int i = 0; i < 16; i++) shared[i] = i; // expect: mapping
#ifdef FIXED
    OK(clEnqueueSVMUnmap(c.queue, shared, NO_EVENTS));
#endif
    OK(clFinish(c.queue));
    clSVMFree(c.context, shared);
    host_close(&c);
    return 0;
}
