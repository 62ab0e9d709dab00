/* Two launches over a list whose nodes are SVM blocks of their own. */
#include "case.h"

typedef struct Node {
    struct Node *next;
    cl_int steps;
} Node;

int main(void) {
    Case c = case_open_file("linked.cl", "-cl-std=CL3.0");
    cl_kernel walk = case_kernel(&c, "walk");
    Node *nodes[4] = {0};
    for (int i = 2; i >= 0; i--) {
        Node node = {nodes[i + 1], 10 * i};
        nodes[i] = clSVMAlloc(c.context, CL_MEM_READ_WRITE, sizeof node, 0);
        OK(clEnqueueSVMMemcpy(c.queue, CL_TRUE, nodes[i], &node, sizeof node, 0, NULL, NULL));
    }
    cl_mem out = case_buffer(&c, CL_MEM_READ_WRITE, 16, NULL);
    OK(clSetKernelExecInfo(walk, CL_KERNEL_EXEC_INFO_SVM_PTRS, 3 * sizeof *nodes, nodes));
    OK(clSetKernelArgSVMPointer(walk, 0, nodes[0]));
    OK(clSetKernelArg(walk, 1, sizeof out, &out));
    for (int i = 0; i < 2; i++) OK(clEnqueueNDRangeKernel(c.queue, walk, 1, NULL, &(size_t){1}, NULL, 0, NULL, NULL));
    OK(clFinish(c.queue));
}
