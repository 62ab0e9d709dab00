#include <sycl/sycl.hpp>

#include <chrono>
#include <cstdlib>
#include <iostream>
#include <string>
#include <vector>

static int depth(int n) { return n ? depth(n - 1) : std::rand(); } // expect: host-call
template <class T> T noisy(T x) { return x + T(depth(2)); }

struct Scratch {
    Scratch() : memory(std::malloc(64)) {} // expect: host-call
    ~Scratch() { std::free(memory); } // expect: host-call
    void *memory;
};

template <class T> struct Check {
    T *data;
    void operator()() const {
        if (*data < 0) throw 1; // expect: host-call
    }
};

void each_form(sycl::queue &queue, int *data) {
    queue.parallel_for(sycl::range<1>(8), [=](sycl::id<1> i) {
        Scratch scratch;
        data[i] = noisy(data[i]);
        std::cout << "at " << data[i] << std::endl; // expect: host-call
        std::vector<int> list(4); // expect: host-call
        std::string name = "cell"; // expect: host-call
        data[i] = *new int(3); // expect: host-call
        data[i] = std::chrono::steady_clock::now().time_since_epoch().count(); // expect: host-call
    });
    queue.submit([&](auto &handler) {
        handler.parallel_for(sycl::range<1>(8), [=](auto i) { printf("%d\n", data[i]); }); // expect: host-call
    });
    queue.single_task(Check<int>{data});
}

int pick(int) { return std::rand(); } // expect: host-call
int pick(int, int) { return std::getchar(); }

void named_group(sycl::queue &queue, int *data) {
    auto group = [&](auto &handler) { handler.parallel_for(sycl::range<1>(8), [=](auto i) { *data = pick(i); }); };
    queue.submit(group);
}
