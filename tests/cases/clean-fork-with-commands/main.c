/* Correct: the child of a fork uses and frees its own copy of an array that a command of the parent's has yet to
 * fill, and tidies up as the parent would. */
#include "host.h"

#include <sys/wait.h>
#include <unistd.h>

int main(void) {
    Case c = case_open("");
    cl_kernel twice = case_kernel(&c, "twice");
    cl_mem buffer = host_ramp(&c, 4096);
    cl_int *values = malloc(16384);
    host_launch(c.queue, twice, buffer, 0, 4096, NULL);
    OK(clEnqueueReadBuffer(c.queue, buffer, CL_FALSE, 0, 16384, values, NO_EVENTS));
    if (fork() == 0) {
        memset(values, 1, 16384);
        free(values);
        OK(clReleaseMemObject(buffer));
        OK(clReleaseCommandQueue(c.queue));
        exit(0);
    }
    int status;
    REQUIRE(wait(&status) > 0 && status == 0);
    OK(clFinish(c.queue));
    REQUIRE(values[4095] == 8190);
    free(values);
    OK(clReleaseMemObject(buffer));
    OK(clReleaseKernel(twice));
    case_close(&c);
    return 0;
}
