/* Three buffers are written whole, and then each loses values: to a migration, to a mapping that
 * changes one element, and to a copy from a buffer that is only half written. */
// mention: CL_MIGRATE_MEM_OBJECT_CONTENT_UNDEFINED
// mention: CL_MAP_WRITE_INVALIDATE_REGION
#include "case.h"

enum { N = 16, BYTES = N * sizeof(cl_int) };
#ifdef FIXED
enum { MIGRATION = 0, MAPPING = CL_MAP_WRITE, STAGED = BYTES };
#else
enum {
    MIGRATION = CL_MIGRATE_MEM_OBJECT_CONTENT_UNDEFINED,
    MAPPING = CL_MAP_WRITE_INVALIDATE_REGION,
    STAGED = BYTES / 2,
};
#endif

static void count_and_release(Case *c, const char *name, cl_mem values) {
    cl_int zero = 0;
    cl_kernel kernel = case_kernel(c, name);
    cl_mem count = case_buffer(c, CL_MEM_READ_WRITE, sizeof zero, &zero);
    size_t global = N;
    OK(clSetKernelArg(kernel, 0, sizeof values, &values));
    OK(clSetKernelArg(kernel, 1, sizeof count, &count));
    OK(clEnqueueNDRangeKernel(c->queue, kernel, 1, NULL, &global, NULL, 0, NULL, NULL));
    OK(clFinish(c->queue));
    OK(clReleaseMemObject(count));
    OK(clReleaseMemObject(values));
    OK(clReleaseKernel(kernel));
}

int main(void) {
    Case c = case_open("");
    cl_int status, zeros[N] = {0};

    cl_mem migrated = case_buffer(&c, CL_MEM_READ_WRITE, BYTES, zeros);
    OK(clEnqueueMigrateMemObjects(c.queue, 1, &migrated, MIGRATION, 0, NULL, NULL));
    OK(clEnqueueWriteBuffer(c.queue, migrated, CL_TRUE, 0, 8, zeros, 0, NULL, NULL));
    count_and_release(&c, "after_migration", migrated);

    cl_mem mapped = case_buffer(&c, CL_MEM_READ_WRITE, BYTES, zeros);
    cl_int *values = clEnqueueMapBuffer(c.queue, mapped, CL_TRUE, MAPPING, 16, 32, 0, NULL, NULL, &status);
    OK(status);
    values[0] = 1;
    OK(clEnqueueUnmapMemObject(c.queue, mapped, values, 0, NULL, NULL));
    count_and_release(&c, "after_mapping", mapped);

    cl_mem staged = case_buffer(&c, CL_MEM_READ_WRITE, BYTES, NULL);
    cl_mem copied = case_buffer(&c, CL_MEM_READ_WRITE, BYTES, zeros);
    OK(clEnqueueWriteBuffer(c.queue, staged, CL_TRUE, 0, STAGED, zeros, 0, NULL, NULL));
    OK(clEnqueueCopyBuffer(c.queue, staged, copied, 0, 0, BYTES, 0, NULL, NULL));
    count_and_release(&c, "after_copy", copied);

    OK(clReleaseMemObject(staged));
    case_close(&c);
    return 0;
}
