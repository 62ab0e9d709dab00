/* app [CACHE]: builds its standard input, and launches the kernel `fill` on four integers. The program's binary is kept
 * in CACHE, and used if it is there. $HEADER is the text of the embedded header `extra.h`. */
#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>
#include <stdio.h>
#include <stdlib.h>

static unsigned char bytes[1 << 20];

static cl_program from_source(cl_context context) {
    const char *source = (char *)bytes, *header_text = getenv("HEADER"), *name = "extra.h";
    fread(bytes, 1, sizeof bytes - 1, stdin);
    cl_program program = clCreateProgramWithSource(context, 1, &source, NULL, NULL);
    if (!header_text) return clBuildProgram(program, 0, NULL, "-DLAST=3", NULL, NULL) ? NULL : program;
    cl_program header = clCreateProgramWithSource(context, 1, &header_text, NULL, NULL);
    clCompileProgram(program, 0, NULL, NULL, 1, &header, &name, NULL, NULL);
    cl_program linked = clLinkProgram(context, 0, NULL, NULL, 1, &program, NULL, NULL, NULL);
    clReleaseProgram(header);
    clReleaseProgram(program);
    return linked;
}

int main(int count, char **words) {
    cl_device_id device;
    cl_context context = clCreateContextFromType(NULL, CL_DEVICE_TYPE_DEFAULT, NULL, NULL, NULL);
    clGetContextInfo(context, CL_CONTEXT_DEVICES, sizeof device, &device, NULL);
    cl_program program;
    unsigned char *binary = bytes;
    size_t size;
    FILE *cache = count > 1 ? fopen(words[1], "rb") : NULL;
    if (cache) {
        size = fread(bytes, 1, sizeof bytes, cache);
        program = clCreateProgramWithBinary(context, 1, &device, &size, (const unsigned char **)&binary, NULL, NULL);
        if (clBuildProgram(program, 0, NULL, NULL, NULL, NULL)) return 2;
    } else if (!(program = from_source(context))) {
        return 2;
    } else if (count > 1) {
        clGetProgramInfo(program, CL_PROGRAM_BINARY_SIZES, sizeof size, &size, NULL);
        clGetProgramInfo(program, CL_PROGRAM_BINARIES, sizeof binary, &binary, NULL);
        fwrite(bytes, 1, size, fopen(words[1], "wb"));
    }

    cl_command_queue queue = clCreateCommandQueue(context, device, 0, NULL);
    cl_mem buffer = clCreateBuffer(context, CL_MEM_READ_WRITE, 4 * sizeof(int), NULL, NULL);
    cl_kernel kernel = clCreateKernel(program, "fill", NULL);
    clSetKernelArg(kernel, 0, sizeof buffer, &buffer);
    size = 4;
    clEnqueueNDRangeKernel(queue, kernel, 1, NULL, &size, NULL, 0, NULL, NULL);
    clFinish(queue);
    clReleaseKernel(kernel);
    clReleaseMemObject(buffer);
    clReleaseProgram(program);
    clReleaseCommandQueue(queue);
    clReleaseContext(context);
}
