// Runs five of Boost.Compute's algorithms, and compares them with the standard library's.
#define CL_TARGET_OPENCL_VERSION 120
#include <boost/compute/algorithm/inclusive_scan.hpp>
#include <boost/compute/algorithm/max_element.hpp>
#include <boost/compute/algorithm/reduce.hpp>
#include <boost/compute/algorithm/sort.hpp>
#include <boost/compute/algorithm/unique.hpp>
#include <boost/compute/container/vector.hpp>
#include <boost/compute/core.hpp>
#include <iostream>
#include <numeric>

namespace compute = boost::compute;

int main() {
    std::vector<int> host(10007);
    for (int &value : host) value = rand() % 5000;
    compute::vector<int> values(host.begin(), host.end());

    int sum;
    compute::reduce(values.begin(), values.end(), &sum);
    bool agrees = sum == std::accumulate(host.begin(), host.end(), 0);
    agrees &= *compute::max_element(values.begin(), values.end()) == *std::max_element(host.begin(), host.end());

    compute::sort(values.begin(), values.end());
    std::sort(host.begin(), host.end());
    compute::vector<int> sums(values.size());
    compute::inclusive_scan(values.begin(), values.end(), sums.begin());
    agrees &= sums.back() == sum;

    auto distinct = compute::unique(values.begin(), values.end()) - values.begin();
    agrees &= distinct == std::unique(host.begin(), host.end()) - host.begin();
    std::cout << "verdict: " << (agrees ? "pass" : "fail") << "\n";
}
