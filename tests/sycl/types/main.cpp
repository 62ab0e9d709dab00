// Memory that is reached as another type, through another address space, or after its block. FIXED repairs it.
#include <sycl/sycl.hpp>

#include <vector>

struct Flags {
    unsigned low : 4, high : 12;
    int count;
};

struct Reset {
    int *target;
    ~Reset() { *target = 0; }
};

template <bool fixed> class Mistakes;

template <bool fixed> int run() {
    using Space = sycl::access::address_space;
    using Sample = std::conditional_t<fixed, float, int>;
    constexpr auto space = fixed ? Space::generic_space : Space::global_space;
    constexpr int rows = fixed ? 3 : 4;
    constexpr size_t count = 8;
    sycl::queue queue{sycl::property::queue::in_order()};
    float *data = sycl::malloc_device<float>(count, queue);
    int *out = sycl::malloc_shared<int>(count, queue);
    std::vector<Sample> samples(count, 2);
    queue.memcpy(data, samples.data(), count * sizeof(float)); // expect: type-mismatch

    queue.submit([&](sycl::handler &handler) {
        sycl::local_accessor<int> tally(count, handler);
        handler.parallel_for<Mistakes<fixed>>(sycl::nd_range<1>(count, count), [=](sycl::nd_item<1> item) {
            int i = item.get_global_id(0), table[2][3][2] = {}, *chosen = &i;
            sycl::atomic_ref<int, sycl::memory_order::relaxed, sycl::memory_scope::device, space> counter(tally[i]);
            counter.store(1); // expect: address-space
            table[0][i % rows][1] = 1; // expect: out-of-bounds
            float twice[2] = {2 * data[i], 0};
            if constexpr (fixed) {
                out[i] = sycl::bit_cast<int>(twice[i % 2]);
            } else {
                out[i] = reinterpret_cast<int *>(twice)[i % 2]; // expect: type-mismatch
                int inner = i;
                chosen = &inner;
            }
            out[i] += *chosen + table[1][0][1]; // expect: use-after-free
        });
    });

    queue.parallel_for(count, [=](sycl::id<1> id) {
        float number = id[0];
        Flags flags{1, 2, 3};
        flags.high = id[0];
        int sum = sycl::bit_cast<int>(number) == __builtin_bit_cast(int, number);
        {
            int last = flags.count + flags.high;
            Reset reset{&last};
            auto read = [&] { return last; };
            sum += read();
        }
        sycl::float2 pair{number, 0};
        out[id] = sum + pair.as<sycl::int2>()[1];
    }).wait();

    bool is_right = out[5] == 9;
    sycl::free(data, queue);
    sycl::free(out, queue);
    return is_right ? 0 : 4;
}

int main(int argc, char **) { return argc > 1 ? run<true>() : run<false>(); }
