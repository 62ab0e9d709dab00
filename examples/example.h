/* Opens the default device and builds kernel.cl. No status is checked: clsan reports each call that fails. */
#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>
#include <stdio.h>
#include <stdlib.h>

#ifdef FIXED
#define BUILD_OPTIONS "-DFIXED"
#else
#define BUILD_OPTIONS ""
#endif

static cl_context context;
static cl_command_queue queue;
static cl_kernel kernel;

static void start(const char *kernel_name) {
    cl_device_id device;
    context = clCreateContextFromType(NULL, CL_DEVICE_TYPE_DEFAULT, NULL, NULL, NULL);
    clGetContextInfo(context, CL_CONTEXT_DEVICES, sizeof device, &device, NULL);
    queue = clCreateCommandQueue(context, device, 0, NULL);

    static char text[4096];
    const char *source = text;
    FILE *file = fopen("kernel.cl", "r");
    if (!file || !fread(text, 1, sizeof text - 1, file)) {
        perror("kernel.cl");
        exit(2);
    }
    fclose(file);
    cl_program program = clCreateProgramWithSource(context, 1, &source, NULL, NULL);
    clBuildProgram(program, 1, &device, BUILD_OPTIONS, NULL, NULL);
    kernel = clCreateKernel(program, kernel_name, NULL);
    clReleaseProgram(program);
}

static void stop(void) {
    clReleaseKernel(kernel);
    clReleaseCommandQueue(queue);
    clReleaseContext(context);
}
