/* What the specification forbids and common drivers allow. */
// clsan: --strict
#include "case.h"

#ifdef FIXED
enum { IS_FIXED = 1 };
#else
enum { IS_FIXED = 0 };
#endif

enum { COUNT = 64, SIZE = 2 * COUNT * sizeof(cl_int) };
static const size_t items = COUNT;
static cl_int values[2 * COUNT];

int main(void) {
    Case c = case_open("");
    cl_kernel number = case_kernel(&c, "number");
    cl_mem buffer = case_buffer(&c, CL_MEM_READ_WRITE, SIZE, values);
    OK(clSetKernelArg(number, 0, sizeof buffer, &buffer));
    OK(clSetKernelArg(number, 1, sizeof *values, values));

    /* The kernel keeps to the half that is not mapped. */
    void *upper = clEnqueueMapBuffer(c.queue, buffer, CL_TRUE, CL_MAP_WRITE, SIZE / 2, SIZE / 2, 0, NULL, NULL, NULL);
    if (IS_FIXED) OK(clEnqueueUnmapMemObject(c.queue, buffer, upper, 0, NULL, NULL));
    OK(clEnqueueNDRangeKernel(c.queue, number, 1, NULL, &items, NULL, 0, NULL, NULL)); // expect: mapping
    if (!IS_FIXED) OK(clEnqueueUnmapMemObject(c.queue, buffer, upper, 0, NULL, NULL));
    OK(clFinish(c.queue));

    cl_command_queue second = clCreateCommandQueue(c.context, c.device, 0, NULL);
    cl_event done;
    OK(clEnqueueNDRangeKernel(second, number, 1, NULL, &items, NULL, 0, NULL, &done));
    OK(clEnqueueReadBuffer(c.queue, buffer, CL_FALSE, 0, SIZE, values, 1, &done, NULL)); // expect: portability
    if (IS_FIXED) OK(clFlush(second));
    OK(clFinish(c.queue));
    OK(clReleaseEvent(done));

    OK(clEnqueueNDRangeKernel(second, number, 1, NULL, &items, NULL, 0, NULL, NULL));
    if (IS_FIXED) OK(clFinish(second));
    OK(clReleaseCommandQueue(second));
    OK(clEnqueueReadBuffer(c.queue, buffer, CL_TRUE, 0, SIZE, values, 0, NULL, NULL)); // expect: missing-sync

    OK(clReleaseMemObject(buffer));
    OK(clReleaseKernel(number));
    case_close(&c);
    return 0;
}
