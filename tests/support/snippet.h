/* What the host examples in docs/kinds.md may use. Its objects are released at the end. */
#include "case.h"

static cl_device_id device;
static cl_context context;
static cl_command_queue queue;
static cl_kernel built;
static cl_mem zeroed;

/* The one kernel in `source`. */
static inline cl_kernel build(const char *source) {
    cl_program program = clCreateProgramWithSource(context, 1, &source, NULL, NULL);
    clBuildProgram(program, 0, NULL, "-cl-std=CL3.0", NULL, NULL);
    clCreateKernelsInProgram(program, 1, &built, NULL);
    clReleaseProgram(program);
    return built;
}

/* A buffer of zeros. */
static inline cl_mem zeros(size_t size) {
    void *data = calloc(size, 1);
    zeroed = clCreateBuffer(context, CL_MEM_COPY_HOST_PTR, size, data, NULL);
    free(data);
    return zeroed;
}

/* Runs a kernel to its end. */
static inline void launch(cl_kernel kernel, size_t work_items) {
    clEnqueueNDRangeKernel(queue, kernel, 1, NULL, &work_items, NULL, 0, NULL, NULL);
    clFinish(queue);
}

static void snippet(void);

int main(void) {
    context = clCreateContextFromType(NULL, CL_DEVICE_TYPE_DEFAULT, NULL, NULL, NULL);
    OK(clGetContextInfo(context, CL_CONTEXT_DEVICES, sizeof device, &device, NULL));
    queue = clCreateCommandQueue(context, device, 0, NULL);
    snippet();
    clFinish(queue);
    if (built) clReleaseKernel(built);
    if (zeroed) clReleaseMemObject(zeroed);
    clReleaseCommandQueue(queue);
    clReleaseContext(context);
}
