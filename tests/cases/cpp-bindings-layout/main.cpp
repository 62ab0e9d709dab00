// A class in a namespace, with a base and library members, sent through opencl.hpp. Findings point into this file.
// mention: main.cpp:38
// mention: follows from the layout mismatch
#define CL_HPP_TARGET_OPENCL_VERSION 300
#define CL_HPP_ENABLE_EXCEPTIONS
#include <CL/opencl.hpp>
#include <array>
#include <complex>
#include <fstream>
#include <iterator>

namespace optics {
struct Tagged {
    int id = 0;
    int kind = 0;
};

class Wave : public Tagged {
public:
    std::complex<float> phase;
#ifdef FIXED
    alignas(16)
#endif
    std::array<float, 3> direction{};
    static const int limit = 5;
};
} // namespace optics

int main() {
    std::ifstream file("kernel.cl");
    cl::Program program(std::string(std::istreambuf_iterator<char>(file), {}));
    program.build();
    cl::KernelFunctor<cl::Buffer> number(program, "number");
    cl::CommandQueue queue(cl::Context::getDefault());

    std::vector<optics::Wave> waves(16);
    size_t bytes = waves.size() * sizeof waves[0];
    cl::Buffer buffer(CL_MEM_COPY_HOST_PTR, bytes, waves.data());
    number(cl::EnqueueArgs(queue, cl::NDRange(waves.size())), buffer);
    queue.enqueueReadBuffer(buffer, CL_TRUE, 0, bytes, waves.data());
    return waves[15].id != 15;
}
