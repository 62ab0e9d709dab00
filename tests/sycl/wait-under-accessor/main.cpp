// A wait for a command that needs the buffer of a live host accessor. With FIXED the accessor outlives a wait that does
// not depend on it.
#include "sycl_case.hpp"

int main(int arguments, char **) {
    constexpr size_t count = 16;
    sycl::queue queue;
    sycl::buffer<int> held(count), other(count);
    sycl::host_accessor filling(held, sycl::write_only);
    queue.submit([&](sycl::handler &handler) {
        sycl::accessor data(is_fixed(arguments) ? other : held, handler, sycl::write_only, sycl::no_init);
        handler.parallel_for(count, [=](size_t i) { data[i] = 1; });
    });
    queue.wait(); // expect: hang
}
