// An ESIMD kernel cannot run, and clsan says so.
// builds: -g -O2
// mention: ESIMD
#include "sycl_case.hpp"

#include <sycl/ext/intel/esimd.hpp>

int main() {
    sycl::queue queue;
    Shared<int> values(queue, 16);
    queue.single_task([out = values.data]() SYCL_ESIMD_KERNEL { // expect: unsupported
        sycl::ext::intel::esimd::simd<int, 16>(0, 1).copy_to(out);
    }).wait();
}
