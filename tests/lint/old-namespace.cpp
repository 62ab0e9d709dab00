#include <CL/sycl.hpp>
#include <cstdlib>

using namespace cl::sycl;

void scatter(queue &commands, int2 *out) {
#ifdef FIXED
    commands.single_task([=] { *out = int2(4, 1); });
#else
    commands.single_task([&] { // expect: capture-by-reference
        int x = rand(); // expect: host-call
        *out = (int2)(x, 1); // expect: comma-vector
    });
#endif
}
