// The parts of AdaptiveCpp that a driver can observe: how it names kernels, and which thread makes which call.
#pragma once

#include <cstddef>
#include <string>
#include <typeinfo>

// What each work-item of a kernel stores to: its element of global memory, or of this many in local memory.
struct Work {
    int *global;
    unsigned local_count;
};

// Runs on the caller's thread.
int *malloc_device(size_t count);
void free_device(int *block);
// These run on a thread of the runtime's.
int *allocate_buffer(size_t count);
void launch(const std::string &symbol, size_t items, Work work);

namespace hipsycl::glue::__sscp_dispatch {
template <class UserKernel, int Dimensions> struct basic_parallel_for {
    UserKernel kernel;
    void operator()() const { kernel(); }
};
} // namespace hipsycl::glue::__sscp_dispatch

// In AdaptiveCpp this is a function. As a class it is mangled alike, and `typeid` gives the result.
template <class Wrapper> struct __acpp_sscp_kernel {};

template <class UserKernel> void parallel_for(size_t items, UserKernel kernel) {
    hipsycl::glue::__sscp_dispatch::basic_parallel_for<UserKernel, 1> wrapper{kernel};
    std::string name = typeid(__acpp_sscp_kernel<decltype(wrapper)>).name();
    launch("_Z" + name + "vRKT_", items, wrapper.kernel());
}
