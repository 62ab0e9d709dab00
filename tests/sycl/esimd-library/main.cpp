// An ESIMD kernel runs from a library that is loaded after the device has been used.
// builds: -O2
#include "sycl_case.hpp"

#include <dlfcn.h>

int main() {
    sycl::queue queue;
    Shared<int> numbers(queue, 8);
    queue.single_task([out = numbers.data] { out[7] = 1; }).wait();
    void *library = dlopen("$ORIGIN/library.so", RTLD_NOW);
    REQUIRE(library);
    reinterpret_cast<void (*)(sycl::queue &, int *)>(dlsym(library, "count_up"))(queue, numbers.data);
    REQUIRE(numbers[7] == 7);
}
