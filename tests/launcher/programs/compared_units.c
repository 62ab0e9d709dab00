/* Links two units, one with an embedded header and one with an option, into a kernel that differs on a device. */
#include "case.h"

static cl_program with_source(Case *c, const char *text) {
    cl_int status;
    cl_program program = clCreateProgramWithSource(c->context, 1, &text, NULL, &status);
    OK(status);
    return program;
}

int main(void) {
    Case c = case_open("");
    const char *name = "base.h";
    cl_program header = with_source(&c, "#ifdef __CLSAN__\n#define BASE 40\n#else\n#define BASE 41\n#endif\n");
    cl_program units[] = {
        with_source(&c, "#include \"base.h\"\nint base(void) { return BASE; }"),
        with_source(&c, "int base(void);\nkernel void sum(global int *out) { *out = base() + STEP; }"),
    };
    OK(clCompileProgram(units[0], 0, NULL, "", 1, &header, &name, NULL, NULL));
    OK(clCompileProgram(units[1], 0, NULL, "-DSTEP=2", 0, NULL, NULL, NULL, NULL));
    cl_int status;
    cl_program linked = clLinkProgram(c.context, 0, NULL, "", 2, units, NULL, NULL, &status);
    OK(status);
    cl_kernel kernel = clCreateKernel(linked, "sum", &status);
    cl_mem out = case_buffer(&c, CL_MEM_WRITE_ONLY, sizeof(cl_int), NULL);
    OK(clSetKernelArg(kernel, 0, sizeof out, &out));
    size_t one = 1;
    OK(clEnqueueNDRangeKernel(c.queue, kernel, 1, NULL, &one, NULL, 0, NULL, NULL));
    OK(clFinish(c.queue));
    return 0;
}
