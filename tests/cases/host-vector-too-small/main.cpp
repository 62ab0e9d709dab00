// The vector is sized for `float`, and the buffer holds `cl_float4`.
#define CL_HPP_TARGET_OPENCL_VERSION 300
#define CL_HPP_ENABLE_EXCEPTIONS
#include <CL/opencl.hpp>

int main() {
    cl::Context context(CL_DEVICE_TYPE_GPU);
    cl::CommandQueue queue(context);
    const size_t count = 100, bytes = count * sizeof(cl_float4);
    cl::Buffer points(context, CL_MEM_READ_WRITE, bytes);
    queue.enqueueFillBuffer(points, 1.0f, 0, bytes);
#ifdef FIXED
    std::vector<float> result(4 * count);
#else
    std::vector<float> result(count); // expect: host-overflow
#endif
    queue.enqueueReadBuffer(points, CL_TRUE, 0, bytes, result.data()); // expect: host-overflow
    return result.back() != 1.0f;
}
