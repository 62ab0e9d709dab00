// A library whose packed struct lives in a namespace, and is known only as a vector's element.
#include <vector>

#include "case.h"

namespace scene::geometry {
#pragma pack(push, 1)
struct Hit {
    unsigned char kind;
    float distance;
};
#pragma pack(pop)
} // namespace scene::geometry

int main() {
    Case c = case_open("");
    cl_kernel kernel = case_kernel(&c, "clear");
    std::vector<scene::geometry::Hit> hits(100);
    cl_mem buffer = case_buffer(&c, CL_MEM_READ_WRITE, hits.size() * sizeof hits[0], hits.data());
    size_t count = 10;
    OK(clSetKernelArg(kernel, 0, sizeof buffer, &buffer));
    OK(clEnqueueNDRangeKernel(c.queue, kernel, 1, nullptr, &count, nullptr, 0, nullptr, nullptr));
    OK(clReleaseMemObject(buffer));
    OK(clReleaseKernel(kernel));
    case_close(&c);
    return 0;
}
