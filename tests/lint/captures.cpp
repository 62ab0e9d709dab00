#include <sycl/sycl.hpp>

#define KERNEL [&](sycl::id<1> i)

template <class Kernel> void launch(sycl::queue &queue, Kernel kernel) {
    queue.parallel_for(sycl::range<1>(8), kernel);
}

struct Scale {
    int *data;
    const int &factor; // expect: capture-by-reference
    void operator()(sycl::id<1> i) const { data[i] *= factor; }
};

struct Field {
    int *cells;
    void clear(sycl::queue &queue) {
        queue.single_task([=] { *cells = 0; }); // expect: capture-by-reference
    }
};

void each_form(sycl::queue &queue, sycl::buffer<int> &cells, int *data, int n) {
    queue.single_task([=, &n] { *data = n; }); // expect: capture-by-reference
    queue.parallel_for(sycl::range<1>(8), KERNEL { data[i] = 0; }); // expect: capture-by-reference
    launch(queue, [&data, n](sycl::id<1> i) { data[i] = n; }); // expect: capture-by-reference
    queue.parallel_for(sycl::range<1>(8), Scale{data, n});

    auto limit = [&](int x) { return x < n ? x : n; }; // expect: capture-by-reference
    queue.single_task([=] { *data = limit(*data); });

    queue.submit([&](auto &handler) {
        sycl::accessor out(cells, handler);
        handler.template parallel_for<class Clear>(cells.get_range(), [&](auto i) { // expect: capture-by-reference
            out[i] = 0;
        });
    });
}

template <class T> void never_used(sycl::queue &queue, T *data) {
    queue.single_task([&] { *data = T(); }); // expect: capture-by-reference
}
