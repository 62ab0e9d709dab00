/* Uses of SVM that work on some drivers only. */
#include "case.h"

#ifdef FIXED
enum { IS_FIXED = 1 };
#else
enum { IS_FIXED = 0 };
#endif

static Case c;

static void launch(cl_kernel kernel, size_t items) {
    OK(clEnqueueNDRangeKernel(c.queue, kernel, 1, NULL, &items, NULL, 0, NULL, NULL));
}

enum { COUNT = 4096, SIZE = COUNT * sizeof(cl_int) };

static cl_int *allocate(cl_context context) {
    return clSVMAlloc(context, CL_MEM_READ_WRITE, SIZE, 0);
}

/* The first link is to a block that must be declared. The second is into an argument, which need not be. */
static void undeclared(void) {
    cl_kernel follow = case_kernel(&c, "follow");
    cl_int *target = allocate(c.context), *links = allocate(c.context), one = 1, seen;
    void *addresses[] = {target, links}, *inside = target + 9;
    OK(clEnqueueSVMMemFill(c.queue, target, &one, sizeof one, SIZE, 0, NULL, NULL));
    OK(clEnqueueSVMMemFill(c.queue, links, &one, sizeof one, SIZE, 0, NULL, NULL));
    OK(clEnqueueSVMMemcpy(c.queue, CL_TRUE, links, addresses, sizeof addresses, 0, NULL, NULL));
    cl_mem out = case_buffer(&c, CL_MEM_READ_WRITE, sizeof seen, NULL);
    OK(clSetKernelArgSVMPointer(follow, 0, links));
    OK(clSetKernelArg(follow, 1, sizeof out, &out));
    if (IS_FIXED) OK(clSetKernelExecInfo(follow, CL_KERNEL_EXEC_INFO_SVM_PTRS, sizeof inside, &inside));
    launch(follow, 1);
    OK(clEnqueueReadBuffer(c.queue, out, CL_TRUE, 0, sizeof seen, &seen, 0, NULL, NULL));
    REQUIRE(seen == 2);
    clSVMFree(c.context, target);
    clSVMFree(c.context, links);
    OK(clReleaseMemObject(out));
    OK(clReleaseKernel(follow));
}

static void outside_the_mapping(void) {
    cl_int *block = allocate(c.context);
    OK(clEnqueueSVMMap(c.queue, CL_TRUE, CL_MAP_WRITE, block, IS_FIXED ? SIZE : COUNT, 0, NULL, NULL));
    for (int i = 0; i < COUNT; i++) block[i] = i; // expect: mapping
    OK(clEnqueueSVMUnmap(c.queue, block, 0, NULL, NULL));

    /* Within one page, the write shows only when the block is unmapped. */
    OK(clEnqueueSVMMap(c.queue, CL_TRUE, CL_MAP_WRITE, block + 4, 16, 0, NULL, NULL));
    block[IS_FIXED ? 7 : 8] = -1;
    OK(clEnqueueSVMUnmap(c.queue, block + 4, 0, NULL, NULL)); // expect: mapping

    /* Two mappings open both their parts. */
    OK(clEnqueueSVMMap(c.queue, CL_TRUE, CL_MAP_WRITE, block, 4, 0, NULL, NULL));
    OK(clEnqueueSVMMap(c.queue, CL_TRUE, CL_MAP_WRITE, block + COUNT - 1, 4, 0, NULL, NULL));
    block[0] = block[COUNT - 1] = 5;
    OK(clEnqueueSVMUnmap(c.queue, block, 0, NULL, NULL));
    OK(clEnqueueSVMUnmap(c.queue, block + COUNT - 1, 0, NULL, NULL));
    OK(clFinish(c.queue));
    clSVMFree(c.context, block);
}

static void other_context(void) {
    cl_context other = clCreateContext(NULL, 1, &c.device, NULL, NULL, NULL), owner = IS_FIXED ? c.context : other;
    cl_int *block = allocate(owner), zero = 0;
    OK(clEnqueueSVMMemFill(c.queue, block, &zero, sizeof zero, SIZE, 0, NULL, NULL)); // expect: invalid-handle
    OK(clFinish(c.queue));
    clSVMFree(owner, block);
    OK(clReleaseContext(other));
}

int main(void) {
    c = case_open("");
    undeclared();
    outside_the_mapping();
    other_context();
    case_close(&c);
    return 0;
}
