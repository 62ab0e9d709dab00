// Each of these looks like a mistake, and is none.
#include <sycl/sycl.hpp>

#include <algorithm>
#include <array>
#include <cassert>
#include <cmath>
#include <complex>
#include <cstdlib>
#include <new>
#include <numeric>
#include <random>
#include <tuple>
#include <vector>

namespace pool {
template <class Work> void parallel_for(int count, Work work) { work(count); }
}
namespace mine {
inline int rand() { return 4; }
}
struct Generator {
    int rand() const { return 4; }
    int time;
};

inline void trace(int value) {
#ifndef __SYCL_DEVICE_ONLY__
    std::printf("%d\n", value);
#endif
}

struct Field {
    int *cells;
    void clear(sycl::queue &queue) {
        queue.single_task([*this] { *cells = 0; });
        queue.single_task([cells = cells] { *cells = 0; });
        int *copy = cells;
        queue.single_task([=] { *copy = 0; });
    }
};

template <class T> void fill(sycl::queue &queue, T *data, const T &value) {
    constexpr int times = 2;
    queue.single_task([=] { *data = value * times; });
    queue.single_task([&, data] { *data = times; });
}

void work(sycl::queue &queue, sycl::buffer<int> &cells, int *data, int (*pick)(int)) {
    std::vector<int> host(8, std::rand());
    pool::parallel_for(8, [&](int i) { host[i - 1] = std::rand(); });
    fill(queue, data, 3);

    queue.submit([&](sycl::handler &handler) { handler.host_task([&] { std::printf("%d\n", host[0]); }); });
    queue.submit([&](sycl::handler &handler) {
        sycl::accessor out(cells, handler);
        sycl::stream log(1024, 128, handler);
        handler.parallel_for(cells.get_range(), [=, salt = std::rand()](sycl::id<1> i) {
            int sum = salt, time = 0;
            auto add = [&](int x) { sum += x + time; };
            std::array<int, 4> parts{3, 1, 2, 0};
            std::sort(parts.begin(), parts.end());
            std::for_each(parts.begin(), parts.end(), add);
            std::minstd_rand random(i[0] + 1);
            sum += std::uniform_int_distribution<int>(0, 9)(random) + std::accumulate(parts.begin(), parts.end(), 0);
            sum += std::get<0>(std::make_tuple(1, 2)) + std::abs(std::complex<float>(3, 4)) + std::sqrt(2.0f);
            decltype(std::rand()) size = sizeof(std::malloc(1));
            new (&sum) int(mine::rand() + Generator().rand() + Generator().time + std::clamp(size, 0, 4));
            assert(sum > 0);
            trace(sum);
            log << sum;
            out[i] = sum;
        });
    });
    queue.submit([&](sycl::handler &handler) {
        handler.parallel_for_work_group(sycl::range<1>(2), sycl::range<1>(4), [=](sycl::group<1> group) {
            int shared = 1;
            group.parallel_for_work_item([&](sycl::h_item<1>) { *data = shared; });
        });
    });

    int x = 1, y = 2;
    sycl::int2 all = (sycl::int2)(x), picked = (sycl::int2)(std::max(x, y)), sum = (sycl::int2)(x + y);
    all = (sycl::int2)sycl::int2(x, y);
    long last = (long)(x++, y);
}
