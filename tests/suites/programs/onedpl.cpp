// oneDPL's algorithms on the device, each compared with the standard library's answer.
#include <oneapi/dpl/algorithm>
#include <oneapi/dpl/execution>
#include <oneapi/dpl/iterator>
#include <oneapi/dpl/numeric>

#include "sycl_case.hpp"

#include <random>

namespace dpl = oneapi::dpl;

template <typename T> void run(sycl::queue &queue, size_t count) {
    auto policy = dpl::execution::make_device_policy(queue);
    std::mt19937 random(count);
    std::vector<T> values(count), expected(count);
    for (T &value : values) value = T(random() % 100);
    Shared<T> in(queue, count), out(queue, count);
    T *begin = in.data, *end = std::copy(values.begin(), values.end(), begin);

    REQUIRE(dpl::reduce(policy, begin, end) == std::accumulate(begin, end, T()));
    REQUIRE(dpl::max_element(policy, begin, end) == std::max_element(begin, end));

    dpl::inclusive_scan(policy, begin, end, out.data);
    std::partial_sum(begin, end, expected.begin());
    REQUIRE(std::equal(expected.begin(), expected.end(), out.data));

    auto is_small = [](T value) { return value < 30; };
    T *last = dpl::copy_if(policy, begin, end, out.data, is_small);
    REQUIRE(std::equal(expected.begin(), std::copy_if(begin, end, expected.begin(), is_small), out.data, last));

    // Plain numbers take the radix sort, and a comparator takes the merge sort.
    expected = values;
    std::sort(expected.begin(), expected.end());
    dpl::sort(policy, begin, end);
    REQUIRE(std::equal(begin, end, expected.begin()));
    {
        sycl::buffer buffer(values);
        dpl::stable_sort(policy, dpl::begin(buffer), dpl::end(buffer), [](T a, T b) { return a < b; });
    }
    REQUIRE(values == expected);
}

int main() {
    sycl::queue queue;
    for (size_t count : {1, 100, 5000, 100003}) {
        run<int>(queue, count);
        run<float>(queue, count);
    }
    std::puts("verdict: pass");
}
