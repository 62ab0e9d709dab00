/* Results reach the system too early, through system calls that bypass the hooked C library functions. */
#define _GNU_SOURCE
#include "host.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <unistd.h>

#ifdef FIXED
#define WAIT() OK(clFinish(c.queue))
#else
#define WAIT()
#endif

enum { HALF = 1 << 14 };

int main(void) {
    Case c = case_open("");
    cl_kernel count = case_kernel(&c, "count");
    int file = fileno(tmpfile());
    size_t items = HALF / sizeof(cl_int);
    char *block = clSVMAlloc(c.context, CL_MEM_SVM_FINE_GRAIN_BUFFER, 2 * HALF, 0);
    memset(block, 0, 2 * HALF);
    OK(clSetKernelArgSVMPointer(count, 0, block));
    OK(clEnqueueNDRangeKernel(c.queue, count, 1, NULL, &items, NULL, NO_EVENTS));
    WAIT();
    /* The array stays guarded after a valid call and after a valid write. */
    REQUIRE(fstat(file, (struct stat *)(block + HALF)) == 0);
    block[HALF + 5000] = 1;
    REQUIRE(syscall(SYS_write, file, block + 8, 100) == 100); // expect: missing-sync
    OK(clFinish(c.queue));

    cl_mem buffer = host_ramp(&c, items);
    char *values = aligned_alloc(4096, HALF);
    struct iovec part = {values, HALF};
    OK(clEnqueueReadBuffer(c.queue, buffer, CL_FALSE, 0, HALF, values, NO_EVENTS));
    WAIT();
    REQUIRE(pwritev(file, &part, 1, 0) == HALF); // expect: missing-sync
    OK(clFinish(c.queue));
    OK(clEnqueueWriteBuffer(c.queue, buffer, CL_FALSE, 0, HALF, values, NO_EVENTS));
    WAIT();
    REQUIRE(getcwd(values, HALF) == values); // expect: missing-sync
    OK(clFinish(c.queue));

    free(values);
    clSVMFree(c.context, block);
    OK(clReleaseMemObject(buffer));
    OK(clReleaseKernel(count));
    case_close(&c);
    return 0;
}
