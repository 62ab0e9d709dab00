/* The host's loops over two SVM blocks go one element too far. */
#include "host.h"

#ifdef FIXED
enum { EXTRA = 0 };
#else
enum { EXTRA = 1 };
#endif

int main(void) {
    Case c = host_open();
    cl_int *few = clSVMAlloc(c.context, CL_MEM_SVM_FINE_GRAIN_BUFFER, 100 * sizeof *few, 0);
    for (int i = 0; i < 100 + EXTRA; i++) few[i] = i;
    clSVMFree(c.context, few); // expect: host-overflow

    cl_int *many = clSVMAlloc(c.context, CL_MEM_READ_WRITE, 1024 * sizeof *many, 0);
    OK(clEnqueueSVMMap(c.queue, CL_TRUE, CL_MAP_WRITE, many, 1024 * sizeof *many, NO_EVENTS));
    for (int i = 0; i < 1024 + EXTRA; i++) many[i] = i; // expect: host-overflow
    OK(clEnqueueSVMUnmap(c.queue, many, NO_EVENTS));
    OK(clFinish(c.queue));
    clSVMFree(c.context, many);
    host_close(&c);
    return 0;
}
