// The parts of a SYCL runtime that lean on the driver in other ways than a plain launch, used correctly.
#include "sycl_case.hpp"

#include <thread>

constexpr size_t count = 256;

void in_order(sycl::device device) {
    sycl::queue queue(device, {sycl::property::queue::in_order(), sycl::property::queue::enable_profiling()});
    std::vector<int, sycl::usm_allocator<int, sycl::usm::alloc::shared>> values(count, 1, queue);
    int *data = values.data();
    queue.parallel_for(count, [=](size_t i) { data[i] += i; });
    queue.submit([&](sycl::handler &handler) { handler.host_task([=] { data[0] = 50; }); });
    sycl::event last = queue.parallel_for(count, [=](size_t i) { data[i] *= 2; });
    using sycl::info::event_profiling::command_end, sycl::info::event_profiling::command_start;
    last.wait();
    REQUIRE(last.get_profiling_info<command_start>() <= last.get_profiling_info<command_end>());
    REQUIRE(values[0] == 100 && values[9] == 20);
}

void listed_by_type(sycl::device device) {
    auto listed = sycl::device::get_devices(device.get_info<sycl::info::device::device_type>());
    REQUIRE(std::find(listed.begin(), listed.end(), device) != listed.end());
}

struct Half {
    int *data, *unused;
};

void side_by_side(sycl::queue &queue) {
    Shared<int> values(queue, count);
    int *other = sycl::malloc_shared<int>(1, queue);
    Half low{values.data, other};
    queue.parallel_for(count / 4, [=](size_t i) { low.data[i] = 1; });
    queue.parallel_for(count / 4, [high = values.data + count / 2](size_t i) { high[i] = 2; });
    sycl::free(other, queue);
    values[count - 1] = 3;
    sycl::event all = queue.ext_oneapi_submit_barrier();
    while (all.get_info<sycl::info::event::command_execution_status>() != sycl::info::event_command_status::complete) {}
    REQUIRE(values[0] == 1 && values[count / 2] == 2);
}

void bundles(sycl::queue &queue) {
    auto input = sycl::get_kernel_bundle<class Named, sycl::bundle_state::input>(queue.get_context());
    auto built = sycl::link(sycl::compile(input));
    sycl::kernel kernel = built.get_kernel<class Named>();
    REQUIRE(kernel.get_info<sycl::info::kernel_device_specific::work_group_size>(queue.get_device()) >= 256);
    REQUIRE(kernel.get_info<sycl::info::kernel_device_specific::max_sub_group_size>(queue.get_device()) > 0);
    REQUIRE(kernel.get_info<sycl::info::kernel_device_specific::compile_sub_group_size>(queue.get_device()) == 0);
    Shared<int> result(queue, 1);
    queue.submit([&](sycl::handler &handler) {
        handler.use_kernel_bundle(built);
        handler.single_task<class Named>([out = result.data] { *out = 5; });
    }).wait();
    REQUIRE(result[0] == 5);
}

void rectangles(sycl::queue &queue) {
    std::vector<int> values = counting(8 * 8), corner(2 * 2), rows(2 * 4);
    {
        sycl::buffer<int, 2> grid(values.data(), {8, 8});
        queue.submit([&](sycl::handler &handler) {
            handler.copy(sycl::accessor(grid, handler, sycl::range<2>(2, 2), sycl::id<2>(3, 4), sycl::read_only), corner.data());
        }).wait();
    }
    Shared<int> pitched(queue, 8 * 8), packed(queue, 2 * 4);
    queue.copy(values.data(), pitched.data, values.size()).wait();
    queue.ext_oneapi_copy2d(pitched.data, 8, packed.data, 4, 4, 2).wait();
    REQUIRE(corner[3] == 37 && packed[4] == 8);
}

void two_devices_and_threads() {
    std::vector<int> values = counting(count);
    {
        sycl::buffer buffer(values);
        auto add_one = [&](sycl::queue queue) {
            queue.submit([&](sycl::handler &handler) {
                sycl::accessor data(buffer, handler);
                handler.parallel_for(count, [=](size_t i) { data[i]++; });
            });
        };
        sycl::device cpu(sycl::cpu_selector_v);
        std::thread other(add_one, sycl::queue(sycl::context(cpu), cpu));
        add_one(sycl::queue());
        other.join();
    }
    REQUIRE(values[7] == 9);
}

namespace experimental = sycl::ext::oneapi::experimental;

experimental::device_global<int[4]> table;
experimental::device_global<int, decltype(experimental::properties(experimental::device_image_scope))> counter;

void device_globals(sycl::queue &queue) {
    int values[4] = {1, 2, 3, 4}, start = 10, end = 0;
    queue.copy(values, table).wait();
    queue.copy(&start, counter).wait();
    queue.single_task([] { counter = counter + table[3]; }).wait();
    queue.copy(counter, &end).wait();
    REQUIRE(end == 14);
}

int main() {
    sycl::queue queue;
    in_order(queue.get_device());
    listed_by_type(queue.get_device());
    side_by_side(queue);
    bundles(queue);
    rectangles(queue);
    device_globals(queue);
    two_devices_and_threads();
}
