/* Each block of SVM is freed in a different wrong way. */
#include "host.h"

int main(void) {
    Case c = host_open();
    cl_int *blocks[4];
    for (int i = 0; i < 4; i++) blocks[i] = clSVMAlloc(c.context, CL_MEM_SVM_FINE_GRAIN_BUFFER, 64, 0);
    clSVMFree(c.context, blocks[0]);
    clSVMFree(c.context, blocks[0]); // expect: use-after-free
    clSVMFree(c.context, blocks[1] + 1); // expect: invalid-handle
    clSVMFree(c.context, blocks[1]);
    free(blocks[2]); // expect: invalid-handle
    clSVMFree(c.context, blocks[3]);
    blocks[3][2] = 1; // expect: host-use-after-free
    host_close(&c);
    return 0;
}
