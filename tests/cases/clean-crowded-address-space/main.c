/* Leaves single free pages more than 4 GiB away from any larger gap, as a program with huge buffers can. */
#include <sys/mman.h>

#include "case.h"

enum { PAGE = 4096, HOLES = 4096 };

static char *reserve(size_t size) {
    char *start = mmap(NULL, size, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    REQUIRE(start != MAP_FAILED);
    return start;
}

static void crowd(void) {
    size_t size = 5ul << 30;
    char *block = reserve(size);
    while (reserve(2 * PAGE) > block) {}
    for (int hole = 1; hole <= HOLES; hole++) munmap(block + size - 2ul * hole * PAGE, PAGE);
}

static float run(Case *c, const char *name, cl_mem buffer) {
    cl_kernel kernel = case_kernel(c, name);
    size_t one = 1;
    float value;
    OK(clSetKernelArg(kernel, 0, sizeof buffer, &buffer));
    OK(clEnqueueNDRangeKernel(c->queue, kernel, 1, NULL, &one, NULL, 0, NULL, NULL));
    OK(clEnqueueReadBuffer(c->queue, buffer, CL_TRUE, 0, sizeof value, &value, 0, NULL, NULL));
    OK(clReleaseKernel(kernel));
    return value;
}

int main(void) {
    Case c = case_open("");
    cl_mem buffer = case_buffer(&c, CL_MEM_READ_WRITE, sizeof(float), NULL);
    REQUIRE(run(&c, "first", buffer) == 1);
    crowd();
    REQUIRE(run(&c, "second", buffer) == 151);
    OK(clReleaseMemObject(buffer));
    case_close(&c);
    return 0;
}
