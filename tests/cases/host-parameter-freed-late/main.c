/* An argument's value is taken from freed memory, after few calls and after many. */
#include "host.h"

int main(void) {
    Case c = case_open("");
    cl_kernel scale = case_kernel(&c, "scale");
    for (int calls = 1; calls <= 20000; calls *= 20000) {
        cl_float4 *factors = calloc(1, sizeof *factors);
        for (int i = 0; i <= calls; i++) {
#ifndef FIXED
            if (i == calls) free(factors);
#endif
            OK(clSetKernelArg(scale, 1, sizeof *factors, factors)); // expect: host-use-after-free
        }
    }
    OK(clReleaseKernel(scale));
    case_close(&c);
    return 0;
}
