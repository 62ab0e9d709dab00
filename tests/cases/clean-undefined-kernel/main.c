/* Correct: a program finds out whether a kernel exists by linking another that calls it, and falls
 * back when that fails. An executable with a call that nothing defines cannot be made, whether the
 * callee is declared as a function or as a kernel: clLinkProgram and clBuildProgram must fail, and
 * the log should name it. The failures are meant, so the host checks, which warn of them, are off. */
// clsan: --checks memory,races,uninit,arithmetic
#include "case.h"

static const char *caller =
    "kernel void tuned_step(global int *values);\n"
    "kernel void step_all(global int *values) { tuned_step(values); }\n";

static int log_names_it(Case *c, cl_program program) {
    static char log[1 << 14];
    OK(clGetProgramBuildInfo(program, c->device, CL_PROGRAM_BUILD_LOG, sizeof log, log, NULL));
    return strstr(log, "tuned_step") != NULL;
}

int main(void) {
    Case c = case_open("");
    cl_int status;
    cl_program object = clCreateProgramWithSource(c.context, 1, &caller, NULL, &status);
    OK(status);
    OK(clCompileProgram(object, 1, &c.device, "", 0, NULL, NULL, NULL, NULL));
    cl_program linked = clLinkProgram(c.context, 1, &c.device, "", 1, &object, NULL, NULL, &status);
    REQUIRE(status == CL_LINK_PROGRAM_FAILURE);
    if (linked) {
        REQUIRE(log_names_it(&c, linked));
        OK(clReleaseProgram(linked));
    }

    cl_program whole = clCreateProgramWithSource(c.context, 1, &caller, NULL, &status);
    OK(status);
    REQUIRE(clBuildProgram(whole, 1, &c.device, "", NULL, NULL) == CL_BUILD_PROGRAM_FAILURE);
    REQUIRE(log_names_it(&c, whole));

    OK(clReleaseProgram(whole));
    OK(clReleaseProgram(object));
    case_close(&c);
    return 0;
}
