/* SVM is copied, filled, mapped, wrapped in a buffer and freed by commands. */
#include "host.h"

static void CL_CALLBACK free_all(cl_command_queue queue, cl_uint count, void **blocks, void *context) {
    (void)queue;
    for (cl_uint i = 0; i < count; i++) clSVMFree(context, blocks[i]);
}

int main(void) {
    Case c = host_open();
    cl_int *coarse = clSVMAlloc(c.context, CL_MEM_READ_WRITE, 64, 128);
    cl_int *fine = clSVMAlloc(c.context, CL_MEM_SVM_FINE_GRAIN_BUFFER, 64, 0);
    cl_int status, seven = 7;
    for (int i = 0; i < 16; i++) fine[i] = i;
    OK(clEnqueueSVMMemFill(c.queue, coarse, &seven, 4, 64, NO_EVENTS));
    OK(clEnqueueSVMMemcpy(c.queue, CL_FALSE, coarse + 8, fine + 2, 16, NO_EVENTS));
    OK(clEnqueueSVMMap(c.queue, CL_TRUE, CL_MAP_READ | CL_MAP_WRITE, coarse, 64, NO_EVENTS));
    REQUIRE(coarse[7] == 7 && coarse[8] == 2 && coarse[12] == 7);
    coarse[0] = 100;
    OK(clEnqueueSVMUnmap(c.queue, coarse, NO_EVENTS));

    cl_mem wrapper = clCreateBuffer(c.context, CL_MEM_USE_HOST_PTR, 64, coarse, &status);
    cl_bool is_shared;
    OK(clGetMemObjectInfo(wrapper, CL_MEM_USES_SVM_POINTER, sizeof is_shared, &is_shared, NULL));
    REQUIRE(is_shared && host_element(&c, wrapper, 0) == 100);
    OK(clReleaseMemObject(wrapper));

    OK(clEnqueueSVMMemcpy(c.queue, CL_FALSE, fine, coarse, 64, NO_EVENTS));
    OK(clEnqueueSVMFree(c.queue, 1, (void *[]){coarse}, NULL, NULL, NO_EVENTS));
    OK(clEnqueueSVMFree(c.queue, 1, (void *[]){fine}, free_all, c.context, NO_EVENTS));
    host_close(&c);
    return 0;
}
