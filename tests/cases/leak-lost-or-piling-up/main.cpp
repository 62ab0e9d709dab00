/* One buffer is only in a struct that was freed, and one in a struct that is lost itself. The events can all be reached,
 * but there is one more for every launch. */
#include <vector>

#include "host.h"

struct Layer {
    char name[32];
    cl_mem weights;
};

static Layer *dangling;
static std::vector<cl_event> history;

int main() {
    Case c = case_open("");
    cl_kernel kernel = case_kernel(&c, "increment");
    Layer *freed = dangling = new Layer;
    Layer *lost = new Layer;
    freed->weights = clCreateBuffer(c.context, CL_MEM_READ_WRITE, 100, NULL, NULL); // expect: leak
    lost->weights = clCreateBuffer(c.context, CL_MEM_READ_WRITE, 200, NULL, NULL); // expect: leak
    cl_mem values = host_ramp(&c, 4);
    OK(clSetKernelArg(kernel, 0, sizeof values, &values));
    for (size_t round = 0, size = 4; round < 20; round++) {
        cl_event done;
        OK(clEnqueueNDRangeKernel(c.queue, kernel, 1, NULL, &size, NULL, 0, NULL, &done)); // expect: leak
        history.push_back(done);
    }
#ifdef FIXED
    for (cl_event done : history) OK(clReleaseEvent(done));
    OK(clReleaseMemObject(freed->weights));
    OK(clReleaseMemObject(lost->weights));
#endif
    delete freed;
    OK(clReleaseMemObject(values));
    OK(clReleaseKernel(kernel));
    case_close(&c);
    return 0;
}
