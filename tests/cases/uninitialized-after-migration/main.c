/* A migration is told that the contents do not matter, and a kernel then reads them. */
#include "case.h"

enum { N = 16 };

int main(void) {
    Case c = case_open("");
    cl_kernel kernel = case_kernel(&c, "count");
    cl_int marks[N] = {1}, total = 0;
    cl_mem in = case_buffer(&c, CL_MEM_READ_WRITE, sizeof marks, marks);
    cl_mem out = case_buffer(&c, CL_MEM_READ_WRITE, sizeof total, &total);
#ifdef FIXED
    cl_mem_migration_flags flags = 0;
#else
    cl_mem_migration_flags flags = CL_MIGRATE_MEM_OBJECT_CONTENT_UNDEFINED;
#endif
    OK(clEnqueueMigrateMemObjects(c.queue, 1, &in, flags, 0, NULL, NULL)); // expect: uninitialized
    OK(clSetKernelArg(kernel, 0, sizeof in, &in));
    OK(clSetKernelArg(kernel, 1, sizeof out, &out));
    size_t global = N;
    OK(clEnqueueNDRangeKernel(c.queue, kernel, 1, NULL, &global, NULL, 0, NULL, NULL));
    OK(clFinish(c.queue));

    OK(clReleaseMemObject(in));
    OK(clReleaseMemObject(out));
    OK(clReleaseKernel(kernel));
    case_close(&c);
    return 0;
}
