/* Correct: a program tries calls that must be refused and goes by the codes that OpenCL gives for
 * them. The failures are meant, so the host checks, which warn of every failed call, are off. */
// clsan: --checks memory,races,uninit,arithmetic
#include "case.h"

static int wrong;

static void answer(const char *what, cl_int got, cl_int wanted) {
    if (got == wanted) return;
    fprintf(stderr, "%s: %d, not %d\n", what, got, wanted);
    wrong++;
}

int main(void) {
    Case c = case_open("");
    cl_kernel kernel = case_kernel(&c, "pick");
    answer("no sampler", clSetKernelArg(kernel, 1, sizeof(cl_sampler), NULL), CL_INVALID_SAMPLER);
    OK(clReleaseKernel(kernel));

    cl_int status;
    void *block = clSVMAlloc(c.context, CL_MEM_READ_WRITE, 256, 0);
    REQUIRE(block);
    cl_mem larger = clCreateBuffer(c.context, CL_MEM_USE_HOST_PTR, 260, block, &status);
    answer("buffer larger than its SVM", status, CL_INVALID_BUFFER_SIZE);
    if (larger) OK(clReleaseMemObject(larger));
    clSVMFree(c.context, block);

    cl_uint packets;
    cl_mem plain = case_buffer(&c, CL_MEM_READ_WRITE, 64, NULL);
    answer("buffer as a pipe", clGetPipeInfo(plain, CL_PIPE_MAX_PACKETS, sizeof packets, &packets, NULL),
           CL_INVALID_MEM_OBJECT);
    OK(clReleaseMemObject(plain));

    case_close(&c);
    REQUIRE(wrong == 0);
    return 0;
}
