// What the SYCL test programs share.
#pragma once

#include <sycl/sycl.hpp>

#include <cstdio>
#include <cstdlib>
#include <numeric>
#include <vector>

#define REQUIRE(condition) ((condition) ? (void)0 : wrong_result(#condition, __LINE__))

inline void wrong_result(const char *condition, int line) {
    std::fprintf(stderr, "wrong result at line %d: %s\n", line, condition);
    std::exit(4);
}

// Compiling is slow, so one program has both forms, and is given -DFIXED as an argument.
inline bool is_fixed(int argument_count) { return argument_count > 1; }

// Shared memory that starts as zeros and is freed with its scope.
template <typename T> struct Shared {
    sycl::queue &queue;
    T *data;

    Shared(sycl::queue &queue, size_t count) : queue(queue), data(sycl::malloc_shared<T>(count, queue)) {
        std::fill_n(data, count, T{});
    }
    Shared(const Shared &) = delete;
    ~Shared() { sycl::free(data, queue); }
    T &operator[](size_t index) { return data[index]; }
};

inline std::vector<int> counting(size_t count) {
    std::vector<int> values(count);
    std::iota(values.begin(), values.end(), 0);
    return values;
}
