/* Uses of CL_MEM_USE_HOST_PTR that work on some drivers only. */
// clsan: --portability
#include "host.h"

#ifdef FIXED
enum { IS_FIXED = 1 };
#else
enum { IS_FIXED = 0 };
#endif

static Case c;

static void launch(cl_kernel kernel, size_t items) {
    OK(clEnqueueNDRangeKernel(c.queue, kernel, 1, NULL, &items, NULL, 0, NULL, NULL));
}

enum { COUNT = 4096 };
static cl_kernel number, copy;

static cl_mem wrap(void *array, size_t size) {
    return clCreateBuffer(c.context, CL_MEM_USE_HOST_PTR, size, array, NULL);
}

static void fill(cl_mem buffer, cl_int first, size_t count) {
    OK(clSetKernelArg(number, 0, sizeof buffer, &buffer));
    OK(clSetKernelArg(number, 1, sizeof first, &first));
    launch(number, count);
}

static void run_copy(cl_mem from, cl_mem to) {
    OK(clSetKernelArg(copy, 0, sizeof from, &from));
    OK(clSetKernelArg(copy, 1, sizeof to, &to));
    launch(copy, 4);
    OK(clFinish(c.queue));
}

/* Mapping one half does not bring the other. */
static void read_without_map(void) {
    size_t size = COUNT * sizeof(cl_int);
    cl_int *values = memset(aligned_alloc(4096, size), 0, size);
    cl_mem buffer = wrap(values, size);
    fill(buffer, 1, COUNT);
    clEnqueueMapBuffer(c.queue, buffer, CL_TRUE, CL_MAP_READ, 0, IS_FIXED ? size : size / 2, 0, NULL, NULL, NULL);
    REQUIRE(values[5] == 6);
    REQUIRE(values[COUNT - 1] == COUNT); // expect: mapping
    OK(clEnqueueUnmapMemObject(c.queue, buffer, values, 0, NULL, NULL));
    OK(clFinish(c.queue));
    OK(clReleaseMemObject(buffer));
    aligned_free(values);
}

static _Alignas(128) cl_float room[96];

static void misaligned(void) {
    cl_mem from = wrap(room + (IS_FIXED ? 8 : 4), 128), to = case_buffer(&c, CL_MEM_READ_WRITE, 128, NULL);
    run_copy(from, to);
    OK(clReleaseMemObject(from));
    OK(clReleaseMemObject(to));
}

static void overlapping(void) {
    cl_mem from = wrap(room, 128); // expect: mapping
    cl_mem to = wrap(room + (IS_FIXED ? 32 : 24), 128);
    run_copy(from, to);
    OK(clReleaseMemObject(from));
    OK(clReleaseMemObject(to));
}

static void changed_without_map(void) {
    cl_mem from = wrap(room, 128), to = case_buffer(&c, CL_MEM_READ_WRITE, 128, NULL);
    run_copy(from, to);
    room[3] = 1;
    if (IS_FIXED) OK(clEnqueueWriteBuffer(c.queue, from, CL_TRUE, 0, 128, room, 0, NULL, NULL));
    size_t items = 4;
    OK(clEnqueueNDRangeKernel(c.queue, copy, 1, NULL, &items, NULL, 0, NULL, NULL)); // expect: portability
    OK(clFinish(c.queue));
    OK(clReleaseMemObject(from));
    OK(clReleaseMemObject(to));
}

/* None of these is a mistake: reading the buffer into its own array, filling the array anew, and reading bytes that the
 * kernel left alone. */
static void lawful(void) {
    size_t size = COUNT * sizeof(cl_int);
    cl_int *values = memset(aligned_alloc(4096, size), 0, size);
    cl_mem buffer = wrap(values, size);
    fill(buffer, 1, COUNT);
    OK(clFinish(c.queue));
    OK(clEnqueueReadBuffer(c.queue, buffer, CL_TRUE, 0, size, values, 0, NULL, NULL));
    REQUIRE(values[0] == 1 && values[COUNT - 1] == COUNT);
    fill(buffer, 7, COUNT / 2);
    OK(clFinish(c.queue));
    REQUIRE(values[COUNT - 1] == COUNT);
    memset(values, 0, size);
    REQUIRE(values[0] == 0 && values[COUNT / 4] == 0);
    OK(clReleaseMemObject(buffer));
    aligned_free(values);
}

int main(void) {
    c = case_open("");
    number = case_kernel(&c, "number");
    copy = case_kernel(&c, "copy");
    read_without_map();
    misaligned();
    overlapping();
    changed_without_map();
    lawful();
    OK(clReleaseKernel(number));
    OK(clReleaseKernel(copy));
    case_close(&c);
    return 0;
}
