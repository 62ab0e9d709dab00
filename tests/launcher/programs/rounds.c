// Launches a kernel of rounds.cl three times on one buffer, with the host's commands in between, and prints two values.
// Usage: app KERNEL WORK_ITEMS LENGTH
#include "case.h"

int main(int count, char **words) {
    REQUIRE(count == 4);
    Case c = case_open_file("rounds.cl", "");
    cl_kernel kernel = case_kernel(&c, words[1]);
    size_t items = atoi(words[2]), length = atoi(words[3]), group = 64;
    cl_int zero = 0, hundred = 100, values[2];
    cl_mem buffer = case_buffer(&c, CL_MEM_READ_WRITE, length * sizeof zero, NULL);
    OK(clEnqueueFillBuffer(c.queue, buffer, &zero, sizeof zero, 0, length * sizeof zero, 0, NULL, NULL));
    OK(clSetKernelArg(kernel, 0, sizeof buffer, &buffer));
    for (int round = 0; round < 3; round++) {
        OK(clEnqueueNDRangeKernel(c.queue, kernel, 1, NULL, &items, &group, 0, NULL, NULL));
        if (round == 0) OK(clEnqueueWriteBuffer(c.queue, buffer, CL_TRUE, 4, 4, &hundred, 0, NULL, NULL));
    }
    OK(clEnqueueReadBuffer(c.queue, buffer, CL_TRUE, 0, sizeof values, values, 0, NULL, NULL));
    printf("%d %d\n", values[0], values[1]);
    OK(clReleaseMemObject(buffer));
    OK(clReleaseKernel(kernel));
    case_close(&c);
}
