// A SPIR-V program with a specialization constant. A module that is cut short is refused.
// mention: cut short
#include "case.h"

#define OP(code, ...) (1 + sizeof((cl_uint[]){__VA_ARGS__}) / sizeof(cl_uint)) << 16 | code, __VA_ARGS__

int main(void) {
    // kernel void k(global int *out) { *out = CONSTANT; }
    const cl_uint module[] = {
        0x07230203, 0x00010000, 0, 10, 0,
        OP(17, 4), OP(17, 6), OP(14, 2, 2), OP(15, 6, 5, 'k'), // capabilities, memory model, entry point
        OP(71, 8, 1, 42),                                      // %8 is specialization constant 42
        OP(19, 1), OP(21, 2, 32, 0), OP(32, 3, 5, 2), OP(33, 4, 1, 3), OP(50, 2, 8, 7),
        OP(54, 1, 5, 0, 4), OP(55, 3, 9), OP(248, 6), OP(62, 9, 8), 1 << 16 | 253, 1 << 16 | 56,
    };
    Case c = case_open("");
    cl_int status, chosen = 99, result = 0;
#ifndef FIXED
    REQUIRE(!clCreateProgramWithIL(c.context, module, sizeof module - 4, &status)); // expect: build-error
    REQUIRE(status == CL_INVALID_VALUE);
#endif
    cl_program program = clCreateProgramWithIL(c.context, module, sizeof module, &status);
    OK(status);
    OK(clSetProgramSpecializationConstant(program, 42, sizeof chosen, &chosen));
    OK(clBuildProgram(program, 0, NULL, "", NULL, NULL));

    // The constant travels with the program's binary.
    size_t size;
    OK(clGetProgramInfo(program, CL_PROGRAM_IL, 0, NULL, &size));
    REQUIRE(size == sizeof module);
    OK(clGetProgramInfo(program, CL_PROGRAM_BINARY_SIZES, sizeof size, &size, NULL));
    unsigned char *binary = malloc(size);
    OK(clGetProgramInfo(program, CL_PROGRAM_BINARIES, sizeof binary, &binary, NULL));
    OK(clReleaseProgram(program));
    OK(clReleaseProgram(c.program));
    c.program = clCreateProgramWithBinary(c.context, 1, &c.device, &size, (const unsigned char **)&binary, NULL, &status);
    OK(clBuildProgram(c.program, 0, NULL, "", NULL, NULL));
    free(binary);

    cl_kernel kernel = case_kernel(&c, "k");
    cl_mem out = clCreateBuffer(c.context, 0, sizeof result, NULL, &status);
    OK(clSetKernelArg(kernel, 0, sizeof out, &out));
    OK(clEnqueueTask(c.queue, kernel, 0, NULL, NULL));
    OK(clEnqueueReadBuffer(c.queue, out, CL_TRUE, 0, sizeof result, &result, 0, NULL, NULL));
    REQUIRE(result == chosen);
    OK(clReleaseMemObject(out));
    OK(clReleaseKernel(kernel));
    case_close(&c);
}
