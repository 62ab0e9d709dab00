/* Launches the kernels of compared.cl, with each sort of argument, and prints one of clsan's results. */
#include "case.h"

enum { N = 64 };

typedef struct { cl_char tag; cl_float3 position; cl_int age; } Particle;
typedef struct Node { struct Node *next; cl_int value; } Node;

static Case c;
static cl_kernel kernel;
static cl_mem memories[16];
static cl_uint memory_count, argument_count;
static cl_int status;

#define PASS(value) OK(clSetKernelArg(kernel, argument_count++, sizeof(value), &(value)))

static void begin(const char *name) {
    kernel = case_kernel(&c, name);
    argument_count = 0;
}

static cl_mem pass(cl_mem memory) {
    OK(status);
    PASS(memory);
    return memories[memory_count++] = memory;
}

static cl_mem pass_buffer(size_t bytes, void *contents) {
    return pass(case_buffer(&c, CL_MEM_READ_WRITE, bytes, contents));
}

static void launch(cl_uint dimensions, size_t side) {
    size_t size[] = {side, side};
    OK(clEnqueueNDRangeKernel(c.queue, kernel, dimensions, NULL, size, size, 0, NULL, NULL));
    OK(clFinish(c.queue));
    OK(clReleaseKernel(kernel));
}

int main(void) {
    static cl_int zeros[2048];
    c = case_open_file("compared.cl", "");

    cl_mem values = memories[memory_count++] = case_buffer(&c, CL_MEM_READ_WRITE, sizeof zeros, zeros);
    for (cl_int round = 0; round < 3; round++) {
        begin("count_up");
        PASS(values);
        PASS(round);
        launch(1, N);
    }
    cl_int result;
    OK(clEnqueueReadBuffer(c.queue, values, CL_TRUE, 5 * sizeof result, sizeof result, &result, 0, NULL, NULL));
    printf("%d\n", result);

    begin("halves");
    cl_buffer_region low = {0, 4096}, high = {4096, 4096};
    pass(clCreateSubBuffer(values, 0, CL_BUFFER_CREATE_TYPE_REGION, &low, &status));
    cl_mem same = pass(clCreateSubBuffer(values, 0, CL_BUFFER_CREATE_TYPE_REGION, &high, &status));
    PASS(same);
    OK(clSetKernelArg(kernel, argument_count, N * sizeof(cl_int), NULL));
    launch(1, N);

    begin("move");
    Particle step = {1, {{0.5f, 1, 2}}, 7};
    pass_buffer(N * sizeof step, NULL);
    PASS(step);
    launch(1, N);

    begin("shrink");
    cl_uchar pixels[8 * 8 * 4];
    for (size_t i = 0; i < sizeof pixels; i++) pixels[i] = 100 + i % 41;
    cl_image_format format = {CL_RGBA, CL_UNORM_INT8};
    cl_image_desc large = {CL_MEM_OBJECT_IMAGE2D, 8, 8}, small = {CL_MEM_OBJECT_IMAGE2D, 4, 4};
    pass(clCreateImage(c.context, CL_MEM_READ_ONLY | CL_MEM_COPY_HOST_PTR, &format, &large, pixels, &status));
    cl_sampler_properties linear[] = {
        CL_SAMPLER_ADDRESSING_MODE, CL_ADDRESS_CLAMP_TO_EDGE, CL_SAMPLER_FILTER_MODE, CL_FILTER_LINEAR, 0};
    cl_sampler sampler = clCreateSamplerWithProperties(c.context, linear, &status);
    PASS(sampler);
    pass(clCreateImage(c.context, CL_MEM_WRITE_ONLY, &format, &small, NULL, &status));
    launch(2, 4);
    OK(clReleaseSampler(sampler));

    begin("follow");
    Node *first = clSVMAlloc(c.context, CL_MEM_READ_WRITE, 2 * sizeof(Node), 0);
    Node *second = clSVMAlloc(c.context, CL_MEM_READ_WRITE, sizeof(Node), 0);
    Node nodes[] = {{second, 3}, {first, 4}};
    OK(clEnqueueSVMMemcpy(c.queue, CL_TRUE, first + 1, &nodes[0], sizeof(Node), 0, NULL, NULL));
    OK(clEnqueueSVMMemcpy(c.queue, CL_TRUE, second, &nodes[1], sizeof(Node), 0, NULL, NULL));
    OK(clSetKernelArgSVMPointer(kernel, 0, first + 1));
    OK(clSetKernelExecInfo(kernel, CL_KERNEL_EXEC_INFO_SVM_PTRS, sizeof second, &second));
    launch(1, 1);
    clSVMFree(c.context, first);
    clSVMFree(c.context, second);

    begin("rounding");
    for (int i = 0; i < 3; i++) pass_buffer(4 * N, NULL);
    launch(1, N);

    begin("compact");
    pass_buffer(4 * N, NULL);
    for (int i = 0; i < 2; i++) pass_buffer(4, zeros);
    launch(1, N);

    while (memory_count > 0) OK(clReleaseMemObject(memories[--memory_count]));
    case_close(&c);
    return 0;
}
