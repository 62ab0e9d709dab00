// What cannot run is named: an ESIMD kernel, and a group of some of a sub-group's work-items.
// builds: -g -O2
// mention: ESIMD
// mention: part of a sub-group
#include "sycl_case.hpp"

#include <sycl/ext/intel/esimd.hpp>

int main() {
    sycl::queue queue;
    Shared<int> values(queue, 16);
    queue.single_task([out = values.data]() SYCL_ESIMD_KERNEL { // expect: unsupported
        sycl::ext::intel::esimd::simd<int, 16>(0, 1).copy_to(out);
    }).wait();
    queue.parallel_for(sycl::nd_range<1>(16, 16), [out = values.data](sycl::nd_item<1> item) {
        size_t id = item.get_local_id(0);
        if (id % 2) out[id] = sycl::ext::oneapi::group_ballot(item.get_sub_group()).count(); // expect: unsupported
    }).wait();
}
