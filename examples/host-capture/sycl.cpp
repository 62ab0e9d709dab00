// The kernel copies a pointer into a std::vector. It is right on a CPU device, and faults on a GPU.
// With the argument -DFIXED, the weights are first copied to memory that the device can reach.
#include <sycl/sycl.hpp>

#include <vector>

int main(int argument_count, char **) {
    sycl::queue queue;
    std::vector<float> table{0.25f, 0.5f, 0.25f};
    float *shared = sycl::malloc_shared<float>(table.size(), queue);
    std::copy(table.begin(), table.end(), shared);
    const float *weights = argument_count > 1 ? shared : table.data();

    float *out = sycl::malloc_shared<float>(table.size(), queue);
    queue.parallel_for(table.size(), [=](sycl::id<1> i) {
        // expect next: host-pointer
        out[i] = 8 * weights[i];
    }).wait();

    bool is_right = out[1] == 4;
    sycl::free(out, queue);
    sycl::free(shared, queue);
    return !is_right;
}
