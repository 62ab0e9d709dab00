// Mistakes in kernels that survive optimisation. FIXED repairs them.
// builds: -g -O0 | -g -O2
// mention: global size 3 x 8
// mention: sycl::group_barrier
// mention: index < 4
#include "sycl_case.hpp"

#include <cassert>

void rows(sycl::queue &queue, bool fixed) {
    sycl::buffer<int, 2> table({fixed ? 3u : 2u, 8u});
    queue.submit([&](sycl::handler &handler) {
        sycl::accessor cells(table, handler, sycl::write_only, sycl::no_init);
        handler.parallel_for<class Fill>(sycl::range<2>(3, 8), [=](sycl::id<2> at) {
            cells[at] = 1; // expect: out-of-bounds
        });
    });
}

void neighbours(sycl::queue &queue, bool fixed) {
    Shared<int> result(queue, 64);
    queue.submit([&](sycl::handler &handler) {
        sycl::local_accessor<int> tile(64, handler);
        handler.parallel_for(sycl::nd_range<1>(64, 64), [=, out = result.data](sycl::nd_item<1> item) [[sycl::reqd_sub_group_size(8)]] {
            size_t id = item.get_local_id(0);
            tile[id] = id; // expect: data-race
            sycl::group_barrier(item.get_sub_group());
            out[id] = tile[id ^ (fixed ? 4 : 8)]; // expect: data-race
        });
    }).wait();
}

void half_filled(sycl::queue &queue, size_t filled) {
    Shared<int> result(queue, 8);
    queue.submit([&](sycl::handler &handler) {
        sycl::local_accessor<int> tile(8, handler);
        handler.parallel_for(sycl::nd_range<1>(8, 8), [=, out = result.data](sycl::nd_item<1> item) {
            size_t id = item.get_local_id(0);
            if (id < filled) tile[id] = 1;
            sycl::group_barrier(item.get_group());
            out[id] = tile[7 - id]; // expect: uninitialized
        });
    }).wait();
}

void early_return(sycl::queue &queue, size_t live) {
    queue.parallel_for(sycl::nd_range<1>(8, 8), [=](sycl::nd_item<1> item) {
        if (item.get_local_id(0) >= live) return;
        sycl::group_barrier(item.get_group()); // expect: barrier-divergence
    }).wait();
}

struct Scaler {
    int factor;

    void run(sycl::queue &queue, int *out) const {
        queue.single_task([this, out] { *out = factor; }).wait(); // expect: host-pointer
    }
};

struct View {
    int *data;
    size_t size;
};

void captured(sycl::queue &queue, bool fixed) {
    Shared<int> numbers(queue, 4);
    Shared<Scaler> reachable(queue, 1);
    Scaler own{2};
    (fixed ? reachable[0] : own).run(queue, numbers.data);
    View view{numbers.data, fixed ? 4u : 5u};
    queue.parallel_for(view.size, [=](size_t i) { view.data[i] = 0; }).wait(); // expect: out-of-bounds
}

void library_kernel(sycl::queue &queue, bool fixed) {
    Shared<int> sum(queue, 1), values(queue, 16);
    queue.parallel_for(sycl::range<1>(fixed ? 16 : 17), sycl::reduction(sum.data, sycl::plus<>()),
                       [in = values.data](sycl::id<1> i, auto &total) {
        int value = in[i]; // expect: out-of-bounds
        total += value;
    }).wait();
}

void pixels(sycl::queue &queue, int x) {
    sycl::image<2> picture(sycl::image_channel_order::rgba, sycl::image_channel_type::signed_int8, {4, 2});
    queue.submit([&](sycl::handler &handler) {
        auto out = picture.get_access<sycl::int4, sycl::access::mode::write>(handler);
        handler.single_task([=] { out.write(sycl::int2(x, 1), sycl::int4(-1)); }); // expect: image-bounds
    }).wait();
}

void asserts(sycl::queue &queue, int index) {
    queue.single_task([=] { assert(index < 4); }).wait(); // expect: assertion
}

int main(int count, char **) {
    bool fixed = is_fixed(count);
    sycl::queue queue;
    rows(queue, fixed);
    queue.wait();
    neighbours(queue, fixed);
    half_filled(queue, fixed ? 8 : 4);
    early_return(queue, fixed ? 8 : 5);
    captured(queue, fixed);
    library_kernel(queue, fixed);
    pixels(queue, fixed ? 3 : 4);
    asserts(queue, fixed ? 3 : 4);
}
