// A program that takes Level Zero's handles from SYCL, and overruns a block that DPC++ would cut from a pool. FIXED
// repairs it.
// environment: ONEAPI_DEVICE_SELECTOR=level_zero:gpu
// cc: -idirafter /usr/include
#include "sycl_case.hpp"

#include <level_zero/ze_api.h>
#include <sycl/ext/oneapi/backend/level_zero.hpp>

#include <dlfcn.h>

#define LOADED(name) reinterpret_cast<decltype(&name)>(dlsym(dlopen("libze_loader.so.1", RTLD_NOW), #name))

int main(int argument_count, char **) {
    constexpr auto back_end = sycl::backend::ext_oneapi_level_zero;
    constexpr size_t count = 100;
    sycl::queue queue;
    REQUIRE(queue.get_backend() == back_end && LOADED(zeInit)(0) == ZE_RESULT_SUCCESS);

    auto context = sycl::get_native<back_end>(queue.get_context());
    ze_host_mem_alloc_desc_t description{ZE_STRUCTURE_TYPE_HOST_MEM_ALLOC_DESC};
    void *native = nullptr;
    REQUIRE(LOADED(zeMemAllocHost)(context, &description, count * sizeof(int), 0, &native) == ZE_RESULT_SUCCESS);
    int *input = static_cast<int *>(native);
    std::iota(input, input + count, 0);
    REQUIRE(sycl::get_pointer_type(input, queue.get_context()) == sycl::usm::alloc::host);

    {
        Shared<int> output(queue, is_fixed(argument_count) ? count : count - 1);
        int *squares = output.data;
        queue.parallel_for(count, [=](sycl::id<1> i) {
            squares[i] = input[i] * input[i]; // expect: out-of-bounds
        }).wait();
        REQUIRE(output[9] == 81);
    }
    REQUIRE(LOADED(zeMemFree)(context, native) == ZE_RESULT_SUCCESS);
}
