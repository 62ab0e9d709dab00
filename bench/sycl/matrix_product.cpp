// Prints the seconds that a 384 x 384 matrix product takes: the first launch, which compiles it, and the best of
// the next three.
#include <sycl/sycl.hpp>

#include <chrono>
#include <cstdio>
#include <vector>

constexpr size_t n = 384;

int main() {
    std::vector<float> left(n * n, 0.5f), right(n * n, 2.0f);
    sycl::queue queue;
    sycl::buffer<float, 2> a(left.data(), {n, n}), b(right.data(), {n, n}), c({n, n});
    auto multiply = [&] {
        auto start = std::chrono::steady_clock::now();
        queue.submit([&](sycl::handler &handler) {
            sycl::accessor x(a, handler, sycl::read_only), y(b, handler, sycl::read_only);
            sycl::accessor product(c, handler, sycl::write_only, sycl::no_init);
            handler.parallel_for(sycl::range<2>(n, n), [=](sycl::id<2> at) {
                float sum = 0;
                for (size_t k = 0; k < n; k++) sum += x[at[0]][k] * y[k][at[1]];
                product[at] = sum;
            });
        }).wait();
        return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
    };
    double first = multiply(), best = std::min({multiply(), multiply(), multiply()});
    std::printf("%.4f %.4f\n", first, best);
    return sycl::host_accessor(c)[n - 1][n - 1] != n;
}
