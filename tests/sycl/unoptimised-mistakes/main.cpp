// Mistakes that only unoptimised code shows. FIXED repairs them.
// mention: from the offset 2
// mention: along dimension 1
#include "sycl_case.hpp"

void ranged(sycl::queue &queue, size_t last) {
    std::vector<int> values = counting(16);
    sycl::buffer buffer(values);
    queue.submit([&](sycl::handler &handler) {
        sycl::accessor window(buffer, handler, sycl::range<1>(4), sycl::id<1>(2));
        handler.single_task([=] { window[last] = 0; }); // expect: out-of-bounds
    });
}

void swapped(sycl::queue &queue, size_t row, size_t column) {
    std::vector<int> values = counting(6 * 4);
    sycl::buffer<int, 2> matrix(values.data(), {6, 4});
    queue.submit([&](sycl::handler &handler) {
        sycl::accessor grid(matrix, handler);
        sycl::local_accessor<int, 2> tile({6, 4}, handler);
        handler.parallel_for(sycl::nd_range<1>(1, 1), [=](sycl::nd_item<1>) {
            tile[row][column] = 1; // expect: out-of-bounds
            grid[row][column] = 2; // expect: out-of-bounds
        });
    });
}

struct Particle {
    float position[3];
    float mass;
};

void member(sycl::queue &queue, int axis) {
    Shared<Particle> particles(queue, 2);
    queue.single_task([=, all = particles.data] { all[0].position[axis] = 1; }).wait(); // expect: out-of-bounds
}

void accumulator(sycl::queue &queue, bool fixed) {
    Shared<int> result(queue, 1);
    queue.single_task([=, out = result.data] {
        int total;
        if (fixed) total = 0;
        for (int i = 0; i < 4; i++) total += i;
        *out = total; // expect: uninitialized
    }).wait();
}

void row(sycl::queue &queue, int column) {
    Shared<int> result(queue, 1);
    queue.single_task([=, out = result.data] {
        int table[3][3] = {};
        int *flat = &table[1][column - 2];
        flat[3] = table[0][column + 2];
        *out = table[1][column]; // expect: out-of-bounds
    }).wait();
}

int main(int count, char **) {
    bool fixed = is_fixed(count);
    sycl::queue queue;
    ranged(queue, fixed ? 3 : 4);
    swapped(queue, fixed ? 5 : 1, fixed ? 1 : 5);
    member(queue, fixed ? 2 : 3);
    accumulator(queue, fixed);
    row(queue, fixed ? 2 : 3);
}
