// The shape of SYCL's interface, for the tests of `clsan lint`. A real header takes seconds to read.
#pragma once
#include <cstddef>
#include <cstdio>

#ifdef OLD_NAMESPACE
namespace cl {
#endif
namespace sycl {
inline namespace v1 {

template <int N> struct id {
    size_t operator[](int) const;
    operator size_t() const;
};
template <int N> struct range {
    range(size_t);
};
template <int N> struct h_item {};
template <int N> struct group {
    template <class Work> void parallel_for_work_item(Work) const {}
};

template <class T, int N> struct vec {
    vec();
    explicit vec(const T &all);
    template <class... Rest> vec(const T &, const T &, const Rest &...);
};
using int2 = vec<int, 2>;
using float4 = vec<float, 4>;

struct handler {
    template <class Name = void, class Kernel> void single_task(const Kernel &) {}
    template <class Name = void, class Kernel> void parallel_for(range<1>, const Kernel &) {}
    template <class Name = void, class Kernel> void parallel_for_work_group(range<1>, range<1>, const Kernel &) {}
    template <class Work> void host_task(Work &&) {}
};
struct queue {
    template <class Group> void submit(Group group) {
        handler commands;
        group(commands);
    }
    template <class Name = void, class Kernel> void single_task(const Kernel &) {}
    template <class Name = void, class... Rest> void parallel_for(range<1>, Rest &&...) {}
};

template <class T, int N = 1> struct buffer {
    range<N> get_range() const;
};
template <class T, int N = 1> struct accessor {
    accessor(buffer<T, N> &, handler &);
    T &operator[](id<N>) const;
};
struct stream {
    stream(size_t, size_t, handler &);
    // Host forms of SYCL's functions may do what kernels cannot.
    const stream &operator<<(int value) const { return std::printf("%d", value), *this; }
};

} // namespace v1
} // namespace sycl
#ifdef OLD_NAMESPACE
} // namespace cl
#endif
