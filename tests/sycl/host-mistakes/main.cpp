// Mistakes with memory on the host's side. FIXED repairs them.
// mention: sycl::malloc_shared
// mention: depends_on
#include "sycl_case.hpp"

constexpr size_t count = 1024;

void device_memory_on_the_host(sycl::queue &queue, bool fixed) {
    int *data = sycl::malloc<int>(count, queue, fixed ? sycl::usm::alloc::shared : sycl::usm::alloc::device);
    data[3] = 1; // expect: mapping
    sycl::free(data, queue);
}

void frees(sycl::queue &queue, bool fixed) {
    int *data = sycl::malloc_host<int>(count, queue);
    if (!fixed) sycl::free(data + 1, queue); // expect: invalid-handle
    sycl::free(data, queue);
    if (!fixed) data[0] = 1; // expect: host-use-after-free
    if (!fixed) sycl::free(data, queue); // expect: use-after-free

    data = sycl::malloc_device<int>(count, queue);
    queue.parallel_for(count, [=](size_t i) { data[i] = 0; });
    if (fixed) queue.wait();
    sycl::free(data, queue); // expect: use-after-free
    queue.wait();

    data = sycl::malloc_shared<int>(count, queue); // expect: leak
    if (fixed) sycl::free(data, queue);
}

void copies(sycl::queue &queue, bool fixed) {
    std::vector<int> values = counting(count);
    int *data = sycl::malloc_device<int>(fixed ? count : count / 4, queue);
    queue.memcpy(data, values.data(), count * sizeof(int)).wait(); // expect: host-overflow
    sycl::free(data, queue);
}

void two_kernels(sycl::queue &queue, bool fixed) {
    Shared<int> first(queue, count), second(queue, count);
    sycl::event filled = queue.parallel_for(count, [out = first.data](size_t i) { out[i] = 1; });
    auto copy = [in = first.data, out = second.data](size_t i) { out[i] = in[i]; };
    queue.parallel_for(count, fixed ? filled : sycl::event(), copy); // expect: missing-sync
    queue.wait();
}

struct View {
    int *data;
};

void early_read_through_a_struct(sycl::queue &queue, bool fixed) {
    Shared<int> result(queue, count);
    View view{result.data};
    queue.parallel_for(count, [=](size_t i) { view.data[i] = 7; });
    if (fixed) queue.wait();
    REQUIRE(view.data[5] == 7); // expect: missing-sync
    queue.wait();
}

// The runtime uses the array twice, to fill the image and to bring it back.
void image_over_a_small_array(sycl::queue &queue, bool fixed) {
    std::vector<unsigned> pixels(fixed ? 16 * 16 : 8 * 8);
    sycl::image<2> image(pixels.data(), sycl::image_channel_order::rgba, sycl::image_channel_type::unsigned_int8,
                         sycl::range<2>(16, 16));
    queue.submit([&](sycl::handler &handler) { // expect: host-overflow
        auto out = image.get_access<sycl::uint4, sycl::access::mode::write>(handler);
        handler.single_task([=] { out.write(sycl::int2(0, 0), sycl::uint4(1)); });
    });
}

void other_context(sycl::queue &queue, bool fixed) {
    sycl::queue second(fixed ? queue.get_context() : sycl::context(queue.get_device()), queue.get_device());
    Shared<int> values(queue, count);
    second.parallel_for(count, [data = values.data](size_t i) { data[i] = 7; }).wait(); // expect: invalid-handle
}

int main(int arguments, char **) {
    sycl::queue queue;
    for (auto mistake : {device_memory_on_the_host, frees, copies, two_kernels, early_read_through_a_struct,
                         image_over_a_small_array, other_context})
        mistake(queue, is_fixed(arguments));
}
