// C++ and SYCL's library inside kernels: each expression must come out as it does on the host.
// builds: -g -O0 | -g -O2
// cc: -fp-model=precise
#include "sycl_case.hpp"

#include <array>
#include <cassert>
#include <cmath>
#include <complex>
#include <cstring>
#include <optional>
#include <variant>

struct Shape {
    int sides;
    float scale;
};

constexpr sycl::specialization_id<Shape> shape(Shape{3, 1.0f});
constexpr sycl::specialization_id<bool> doubled(false);
constexpr std::array<short, 4> primes{2, 3, 5, 7};

struct Flags {
    unsigned low : 3, high : 9;
    bool set;
};

// Made at run time, so that the compiler cannot work the answers out.
struct Inputs {
    int n;
    float x;
    double y;
};

using Answers = std::array<double, 24>;

Answers compute(Inputs in) {
    auto [n, x, y] = in;
    sycl::float4 v(x, 2 * x, -x, 0.5f);
    sycl::marray<int, 3> triple(n, -n, 4);
    std::optional<int> absent, present(n);
    std::variant<int, float> either = x;
    Flags flags{};
    flags.high = n * 40;
    char text[8];
    std::memcpy(text, "abcdefg", sizeof text);
    int picked = 0;
    switch (long(n)) {
    case 1l << 40: picked = 1; break;
    case 7: picked = 2; break;
    }
    std::complex<float> z(x, 1);
    return {sycl::sin(y) + std::exp(x),
            std::pow(y, 2.5) + std::hypot(x, 2.0f) + std::fmod(y, 0.3),
            sycl::dot(v, sycl::float4(v.swizzle<3, 2, 1, 0>())) + sycl::length(v),
            sycl::cross(sycl::float3(x, 1, 0), sycl::float3(0, x, 1)).z(),
            double(v.convert<int, sycl::rounding_mode::rtn>().z()),
            double((v > 1.0f).y() != 0) + sycl::select(v, -v, v < 0.0f).z(),
            double(sycl::abs(triple)[1] + sycl::clamp(n, 0, 5)),
            double(sycl::popcount(n) + sycl::clz(n) + sycl::rotate(n, 30) % 5),
            double(sycl::mul_hi(n << 20, 1 << 20) + sycl::add_sat(uint8_t(n), uint8_t(250))),
            double(sycl::half(x) * sycl::half(3) + sycl::half(n)),
            double(float(sycl::ext::oneapi::bfloat16(x))),
            double(absent.value_or(-1) + *present),
            double(*std::get_if<float>(&either)),
            double(flags.high + flags.low),
            double(text[n % 8 - 2] + primes[n % 4]),
            double(picked),
            (z * z).imag() + std::abs(z),
            double(std::isnan(x) + 2 * sycl::isfinite(y) + 4 * std::signbit(-x)),
            double(sycl::bit_cast<uint32_t>(x) >> 20),
            double(-n / 2 + -n % 4 + std::max(n, 3) + std::min(unsigned(n), 3u)),
            sycl::ldexp(x, n) + sycl::fma(x, x, x) + sycl::floor(y),
            double(n * (n + 1l) / 2 + __builtin_bswap32(n) % 1000),
            sycl::mix(x, 4.0f, 0.25f) + sycl::smoothstep(0.0f, 2.0f, x),
            double(long(y * 1e10) + uint8_t(x * 100))};
}

void expressions(sycl::queue &queue, Inputs inputs) {
    Shared<Answers> answers(queue, 1);
    queue.single_task([=, out = answers.data] { *out = compute(inputs); }).wait();
    Answers expected = compute(inputs);
    for (size_t i = 0; i < expected.size(); i++)
        if (!(std::abs(answers[0][i] - expected[i]) <= 1e-5 * std::abs(expected[i]))) wrong_result("an answer", i);
}

void specialization(sycl::queue &queue) {
    Shared<float> area(queue, 2);
    for (int run = 0; run < 2; run++)
        queue.submit([&](sycl::handler &handler) {
            if (run) {
                handler.set_specialization_constant<shape>({5, 0.5f});
                handler.set_specialization_constant<doubled>(true);
            }
            handler.single_task([out = area.data + run](sycl::kernel_handler kernel) {
                Shape chosen = kernel.get_specialization_constant<shape>();
                *out = chosen.sides * chosen.scale * (kernel.get_specialization_constant<doubled>() ? 2 : 1);
            });
        }).wait();
    REQUIRE(area[0] == 3 && area[1] == 5);
}

void output(sycl::queue &queue, int n) {
    queue.submit([&](sycl::handler &handler) {
        sycl::stream out(1024, 256, handler);
        handler.parallel_for(sycl::range<1>(2), [=](sycl::id<1> i) {
            assert(n > 0);
            if (i == 1) out << "stream " << i << ' ' << -n << ' ' << 1.5f << sycl::endl;
        });
    }).wait();
    std::fflush(stdout);
    queue.single_task([=] { sycl::ext::oneapi::experimental::printf("printf %d %.2f %s\n", n, 0.25f, "text"); }).wait();
}

int main(int count, char **) {
    sycl::queue queue;
    expressions(queue, {6 + count, 1.25f * count, 0.7 * count});
    specialization(queue);
    output(queue, count);
}
