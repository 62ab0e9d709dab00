// Every way that SYCL has to reach memory, used correctly.
// builds: -g -O0 | -O2
#include "sycl_case.hpp"

void selectors() {
    REQUIRE(sycl::device(sycl::gpu_selector_v).is_gpu());
    sycl::queue queue(sycl::cpu_selector_v);
    Shared<int> answer(queue, 1);
    queue.single_task([out = answer.data] { *out = 42; }).wait();
    REQUIRE(queue.get_device().is_cpu() && answer[0] == 42);
}

void accessors(sycl::queue &queue) {
    std::vector<int> grid = counting(6 * 8), line = counting(1003);
    {
        sycl::buffer<int, 2> plane(grid.data(), {6, 8});
        sycl::buffer whole(line);
        queue.submit([&](sycl::handler &handler) {
            sycl::accessor window(plane, handler, sycl::range<2>(2, 3), sycl::id<2>(1, 4));
            handler.parallel_for(window.get_range(), [=](sycl::id<2> at) { window[at] = -window[at]; });
        });
        sycl::buffer<int> part(whole, 512, 256);
        queue.submit([&](sycl::handler &handler) { handler.fill(sycl::accessor(part, handler, sycl::write_only), 7); });
        queue.submit([&](sycl::handler &handler) {
            sycl::accessor all(whole, handler);
            handler.parallel_for(line.size(), [=](sycl::item<1> item) { all[item] += 1; });
        });
        // An address just past a range is no access.
        queue.submit([&](sycl::handler &handler) {
            sycl::accessor head(whole, handler, sycl::range<1>(4));
            handler.single_task([=] { (&head[4])[-1] = -1; });
        });
        REQUIRE(sycl::host_accessor(whole)[1002] == 1003);
    }
    REQUIRE(grid[11] == 11 && grid[12] == -12 && grid[22] == -22 && grid[23] == 23);
    REQUIRE(line[3] == -1 && line[511] == 512 && line[512] == 8 && line[768] == 769);
}

struct Node {
    Node *next;
    char tag;
    double weight;
};

void unified_memory(sycl::queue &queue) {
    constexpr size_t count = 100;
    std::vector<int> values = counting(count), back(count);
    int *device = sycl::malloc_device<int>(count, queue), *host = sycl::malloc_host<int>(count, queue);
    Node *nodes = sycl::aligned_alloc_shared<Node>(256, 3, queue);
    for (int i = 0; i < 3; i++) nodes[i] = {i < 2 ? &nodes[i + 1] : nullptr, 'a', i + 0.5};
    REQUIRE(sycl::get_pointer_type(device + 1, queue.get_context()) == sycl::usm::alloc::device);
    REQUIRE(sycl::get_pointer_type(back.data(), queue.get_context()) == sycl::usm::alloc::unknown);
    REQUIRE(sycl::get_pointer_device(nodes, queue.get_context()) == queue.get_device());

    struct {
        int *in, *out;
        Node *list;
    } captured{device, host, nodes};
    std::vector<sycl::event> before{queue.copy(values.data(), device, count), queue.memset(host, 0, count * sizeof(int)),
                                    queue.prefetch(nodes, sizeof(Node)), queue.mem_advise(nodes, sizeof(Node), 0)};
    sycl::event summed = queue.parallel_for(count, before, [=](size_t i) {
        double total = 0;
        for (const Node *at = captured.list; at; at = at->next) total += at->weight;
        captured.out[i] += captured.in[i] + int(total);
    });
    queue.submit([&](sycl::handler &handler) {
        handler.depends_on(summed);
        handler.host_task([=] { host[0] = -1; });
    }).wait();
    queue.memcpy(back.data(), host, count * sizeof(int)).wait();
    REQUIRE(back[0] == -1 && back[99] == 103);
    queue.fill(nodes, Node{nullptr, 'z', 2.0}, 3).wait();
    REQUIRE(nodes[2].tag == 'z');
    for (void *block : std::initializer_list<void *>{device, host, nodes}) sycl::free(block, queue);
}

void images(sycl::queue &queue) {
    std::vector<sycl::float4> pixels(4 * 2), doubled(4 * 2);
    for (size_t i = 0; i < pixels.size(); i++) pixels[i] = sycl::float4(float(i));
    {
        constexpr auto order = sycl::image_channel_order::rgba;
        constexpr auto type = sycl::image_channel_type::fp32;
        sycl::image<2> source(pixels.data(), order, type, {4, 2}), target(doubled.data(), order, type, {4, 2});
        sycl::sampler sampler(sycl::coordinate_normalization_mode::unnormalized, sycl::addressing_mode::clamp_to_edge,
                              sycl::filtering_mode::nearest);
        queue.submit([&](sycl::handler &handler) {
            auto in = source.get_access<sycl::float4, sycl::access::mode::read>(handler);
            auto out = target.get_access<sycl::float4, sycl::access::mode::write>(handler);
            handler.parallel_for(sycl::range<2>(4, 2), [=](sycl::id<2> id) {
                sycl::int2 at(id[0], id[1]);
                out.write(at, in.read(at) + in.read(at + sycl::int2(1, 0), sampler) + float(in.get_range()[0]));
            });
        });
    }
    REQUIRE(doubled[0].x() == 5 && doubled[7].w() == 18);
}

int main() {
    sycl::queue queue;
    accessors(queue);
    unified_memory(queue);
    images(queue);
    selectors();
}
