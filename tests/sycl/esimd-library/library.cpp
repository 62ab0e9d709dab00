#include <sycl/ext/intel/esimd.hpp>
#include <sycl/sycl.hpp>

extern "C" void count_up(sycl::queue &queue, int *out) {
    queue.single_task([=]() SYCL_ESIMD_KERNEL { sycl::ext::intel::esimd::simd<int, 8>(0, 1).copy_to(out); }).wait();
}
