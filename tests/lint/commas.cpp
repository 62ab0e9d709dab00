#include <sycl/sycl.hpp>

typedef float native4 __attribute__((ext_vector_type(4)));
float next();

template <class T> sycl::vec<T, 2> pair(T a, T b) {
    return (sycl::vec<T, 2>)(a, b); // expect: comma-vector
}

void each_form(float r, float g) {
    sycl::float4 colour = (sycl::float4)(r, g, next(), 1.0f); // expect: comma-vector
    colour = (sycl::float4)(r, // expect: comma-vector
                            g, 0.0f, 1.0f);
    native4 lanes = (native4)(r, g, r, g); // expect: comma-vector
    pair(r, g);
}
