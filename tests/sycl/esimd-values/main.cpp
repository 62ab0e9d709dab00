// ESIMD's arithmetic, conversions, regions and matrix products give what the host computes.
// builds: -O2
// tiers: optimised speculative
#include "sycl_case.hpp"

#include <sycl/ext/intel/esimd.hpp>

#include <algorithm>
#include <cmath>
#include <limits>
#include <random>

using namespace sycl::ext::intel::esimd;
namespace experimental = sycl::ext::intel::experimental::esimd;
using experimental::tfloat32;
using sycl::half;
using sycl::ext::oneapi::bfloat16;
using Precision = xmx::dpas_argument_type;

constexpr int lanes = 16, threads = 4;
std::mt19937_64 random_bits(1);

// Integers of every length and their extremes, or floats with 8 bits of precision.
template <typename T> T any_value(int index) {
    if constexpr (std::is_integral_v<T>) {
        const T special[] = {0, 1, T(-1), std::numeric_limits<T>::min(), std::numeric_limits<T>::max()};
        return index % 13 < 5 ? special[random_bits() % 5] : T(int64_t(random_bits()) >> random_bits() % 64);
    } else {
        return T(int(random_bits() % 255 - 127) / 8.0f);
    }
}

template <typename T> bool agree(T found, T wanted) {
    if constexpr (std::is_integral_v<T>) return found == wanted;
    else return std::abs(double(found) - double(wanted)) <= 1e-5 * std::abs(double(wanted));
}

// `device` gets three vectors of T, and `host` one lane of each.
template <typename R, typename T, typename Device, typename Host>
void lanewise(sycl::queue &queue, int line, Device device, Host host) {
    constexpr int count = lanes * threads;
    Shared<T> in(queue, 3 * count);
    Shared<R> out(queue, count);
    for (int i = 0; i < 3 * count; i++) in[i] = any_value<T>(i);
    queue.parallel_for(threads, [=, in = in.data, out = out.data](sycl::id<1> id) SYCL_ESIMD_KERNEL {
        using Vector = simd<T, lanes>;
        const T *own = in + id * lanes;
        simd<R, lanes>(device(Vector(own), Vector(own + count), Vector(own + 2 * count))).copy_to(out + id * lanes);
    }).wait();
    for (int i = 0; i < count; i++)
        if (!agree(out[i], R(host(in[i], in[count + i], in[2 * count + i])))) wrong_result("the lanes agree", line);
}

#define SAME(R, T, on_device, on_host)                                                                                 \
    lanewise<R, T>(queue, __LINE__, [](simd<T, lanes> a, simd<T, lanes> b, simd<T, lanes> c) SYCL_ESIMD_FUNCTION { return on_device; },    \
                   [](T a, T b, T c) { return on_host; })

template <typename T> T clamped(__int128 number) {
    return T(std::clamp<__int128>(number, std::numeric_limits<T>::min(), std::numeric_limits<T>::max()));
}

template <typename Byte> int64_t dot_of_bytes(uint32_t a, uint32_t b) {
    int64_t sum = 0;
    for (int shift = 0; shift < 32; shift += 8) sum += Byte(a >> shift) * Byte(b >> shift);
    return sum;
}

template <typename T, bool subtracts> simd<T, lanes> carries(simd<T, lanes> a, simd<T, lanes> b) {
    simd<T, lanes> carry;
    simd<T, lanes> low = subtracts ? subb(carry, a, b) : addc(carry, a, b);
    return low * 2 + carry;
}

simd<int, lanes> high_product(simd<int, lanes> a, simd<int, lanes> b) {
    simd<int, lanes> low;
    return experimental::imul(low, a, b);
}

void integers(sycl::queue &queue) {
    using U = uint32_t;
    using V = simd<U, lanes>;
    SAME(int, int, max(a, b) ^ min(b, c), std::max(a, b) ^ std::min(b, c));
    SAME(U, U, max(a, b) ^ min(b, c), std::max(a, b) ^ std::min(b, c));
    SAME(short, short, abs(a), std::abs(a));
    SAME(U, U, a / (b | 1) + a % (c | 1), a / (b | 1) + a % (c | 1));
    SAME(uint8_t, int, saturate<uint8_t>(a), clamped<uint8_t>(a));
    SAME(int8_t, int, saturate<int8_t>(a), clamped<int8_t>(a));
    SAME(short, U, saturate<short>(a), clamped<short>(a));
    SAME(uint16_t, uint64_t, saturate<uint16_t>(a), clamped<uint16_t>(a));
    SAME(U, U, shl<U>(a, b), a << b % 32);
    SAME(int, int, shl<int>(a, b) ^ shl<U>(c, b), U(a ^ c) << (b & 31));
    SAME(short, U, shl<short>(a >> 1, b, saturation_on), clamped<short>(__int128(a >> 1) << b % 32));
    SAME(short, int, shl<short>(a & 0xff, b, saturation_on), clamped<short>(__int128(a & 0xff) << (b & 31)));
    SAME(uint16_t, U, shl<uint16_t>(a, b, saturation_on), clamped<uint16_t>(__int128(a) << b % 32));
    SAME(U, int, shl<U>(a, b, saturation_on), clamped<U>(__int128(a) * (1ll << (b & 31))));
    SAME(uint64_t, uint64_t, shl<uint64_t>(a, b, saturation_on), clamped<uint64_t>(__int128(a) << b % 64));
    SAME(int, int, asr<int>(a, b & 31) ^ lsr<int>(c, b & 31), (a >> (b & 31)) ^ (U(c) >> (b & 31)));
    SAME(U, U, rol<U>(a, b) ^ ror<U>(c, b), __builtin_rotateleft32(a, b) ^ __builtin_rotateright32(c, b));
    SAME(uint16_t, uint16_t, rol<uint16_t>(a, b), __builtin_rotateleft16(a, b));
    SAME(U, uint16_t, cbit(a) + experimental::popcount(b), __builtin_popcount(a) + __builtin_popcount(b));
    SAME(U, U, fbl(a) * 64 + fbh(b), (a ? __builtin_ctz(a) : -1) * 64 + (b ? __builtin_clz(b) : -1));
    SAME(int, int, fbh(a), a == 0 || a == -1 ? -1 : __builtin_clz(a < 0 ? ~a : a));
    SAME(U, U, experimental::lzd<U>(a) + 64 * experimental::ctz(b), __builtin_clzg(a, 32) + 64 * __builtin_ctzg(b, 32));
    // The headers' own wrappers for these three, and for `frc`, do not compile.
    SAME(U, U, (V(__esimd_bfrev<U, U, lanes>(a.data()))), __builtin_bitreverse32(a));
    SAME(U, U, (V(__esimd_bfi<U, lanes>(5, 9, a.data(), b.data()))), (b & ~(31 << 9)) | (a & 31) << 9);
    SAME(int, int, (decltype(a)(__esimd_sbfe<int, lanes>(5, 9, a.data()))), int(U(a) << 18) >> 27);
    SAME(U, U, bfn<(bfn_t::x & ~bfn_t::y) | (bfn_t::y ^ bfn_t::z)>(a, b, c), (a & ~b) | (b ^ c));
    SAME(U, U, bfn<bfn_t::x ^ bfn_t::z>(a, V(), c), a ^ c);
    SAME(int, int, dp4a<int>(a, b, c), a + dot_of_bytes<int8_t>(b, c));
    SAME(int, int, dp4a<int>(a, b, c, saturation_on), clamped<int>(a + dot_of_bytes<int8_t>(b, c)));
    SAME(int, U, dp4a<int>(a, b, c, saturation_on), clamped<int>(a + dot_of_bytes<uint8_t>(b, c)));
    SAME(U, int, dp4a<U>(a, b, c, saturation_on), clamped<U>(a + dot_of_bytes<int8_t>(b, c)));
    SAME(U, U, dp4a<U>(a, b, c, saturation_on), clamped<U>(a + dot_of_bytes<uint8_t>(b, c)));
    SAME(U, U, (carries<U, false>(a, b)), (a + b) * 2 + (a + b < a));
    SAME(uint64_t, uint64_t, (carries<uint64_t, true>(a, b)), (a - b) * 2 + (a < b));
    SAME(int, int, high_product(a, b), int64_t(a) * b >> 32);
    SAME(int, int, merge(a, b, c > 0), c > 0 ? a : b);
    SAME(uint16_t, int, (simd<uint16_t, lanes>(unpack_mask<lanes>(pack_mask(a < b)))), a < b);
}

// Keeps so many bits of the fraction, to nearest even.
float rounded(float number, int bits) {
    int exponent;
    return std::ldexp(std::rint(std::ldexp(std::frexp(number, &exponent), bits + 1)), exponent - bits - 1);
}

void floats(sycl::queue &queue) {
    using F = float;
    using V = simd<F, lanes>;
    SAME(F, F, max(a, b) * 64 + min(b, c) + abs(a), std::max(a, b) * 64 + std::min(b, c) + std::abs(a));
    SAME(F, F, rndd<F>(a) * 64 + rndu<F>(b), std::floor(a) * 64 + std::ceil(b));
    SAME(F, F, rnde<F>(a) * 64 + rndz<F>(b), std::rint(a) * 64 + std::trunc(b));
    SAME(F, F, saturate<F>(a / 8) + 2 * V(__esimd_frc<lanes>(b.data())), std::clamp(a / 8, 0.0f, 1.0f) + 2 * (b - std::floor(b)));
    SAME(int8_t, F, saturate<int8_t>(a * b), clamped<int8_t>(a * b));
    SAME(uint8_t, F, saturate<uint8_t>(a * b * 4), clamped<uint8_t>(a * b * 4));
    SAME(int, F, convert<int>(a * b), a * b);
    SAME(F, F, inv(a + 20) + sqrt(b + 20) + rsqrt(c + 20), 1 / (a + 20) + std::sqrt(b + 20) + 1 / std::sqrt(c + 20));
    SAME(F, F, exp2(a) + log2(b + 20) + pow(c + 20, 0.75f), std::exp2(a) + std::log2(b + 20) + std::pow(c + 20, 0.75f));
    SAME(F, F, sin(a) + cos(b) + 3, std::sin(a) + std::cos(b) + 3);
    SAME(double, double, div_ieee(a, sqrt_ieee(b + 20)), a / std::sqrt(b + 20));
    SAME(F, F, experimental::fma(a, b, c) + experimental::frem(a, V(b + 20)), a * b + c + std::fmod(a, b + 20));
    SAME(half, half, max(a * b, c) + abs(a), std::max(a * b, c) + sycl::fabs(a));
    SAME(F, F, convert<F>(convert<half>(a * b)), rounded(a * b, 10));
    SAME(F, F, convert<F>(convert<bfloat16>(a * b)), rounded(a * b, 7));
    SAME(F, F, convert<F>(convert<tfloat32>(a * b)), rounded(a * b, 10));
    SAME(bfloat16, bfloat16, a * b + c, a * b + c);
    // The least random number rounds toward zero, and the greatest away from it.
    SAME(half, F, experimental::srnd(V(a * 1.0001f), simd<uint16_t, lanes>(0)), a);
    SAME(half, F, experimental::srnd(V(a * 0.9999f), simd<uint16_t, lanes>(0x1fff)), a);
}

// `device` gets the numbers from 0 and a 3 that the compiler does not know. `host` gets a lane's number.
template <int from, int to, typename Device, typename Host> void across(sycl::queue &queue, int line, Device device, Host host) {
    Shared<int> data(queue, from + to);
    std::iota(data.data, data.data + from, 0);
    queue.single_task([=, data = data.data]() SYCL_ESIMD_KERNEL {
        simd<int, to>(device(simd<int, from>(data), data[3])).copy_to(data + from);
    }).wait();
    for (int i = 0; i < to; i++)
        if (data[from + i] != host(i)) wrong_result("the lanes agree", line);
}

#define ACROSS(from, to, on_host, ...)                                                                                 \
    across<from, to>(queue, __LINE__, [](simd<int, from> v, int three) SYCL_ESIMD_FUNCTION -> simd<int, to> { __VA_ARGS__; },              \
                     [](int i) { return int(on_host); })

ESIMD_PRIVATE ESIMD_REGISTER(64) simd<int, 8> kept;

ESIMD_NOINLINE simd<int, 8> keep(simd<int, 8> &vector, int lane) SYCL_ESIMD_FUNCTION {
    kept += vector;
    vector[lane] = 100;
    return kept;
}

void regions(sycl::queue &queue) {
    using Indices = simd<uint16_t, 4>;
    ACROSS(19, 5, 2 + 3 * i, return v.select<5, 3>(2));
    ACROSS(19, 5, 6 + 3 * i, return v.select<5, 3>(2 * three));
    ACROSS(300, 257, 3 + i, return v.select<257, 1>(three));
    ACROSS(64, 6, 25 + i / 3 * 16 + i % 3 * 2, return v.bit_cast_view<int, 8, 8>().select<2, 2, 3, 2>(three, 1));
    ACROSS(64, 8, 3 + 8 * i, return v.bit_cast_view<int, 8, 8>().column(three));
    ACROSS(16, 12, 3 + i / 4 * 2 + i % 4 * 3 - 1, return v.replicate_vs_w_hs<3, 2, 4, 3>(three - 1));
    ACROSS(16, 4, 15 - 3 * i, return v.iselect(Indices(15, -three)));
    ACROSS(16, 16, i >= 3 && i < 11 && i % 2 ? -1 : i, v.select<4, 2>(three) = -1; return v);
    ACROSS(16, 16, i == 5 || i == 6 ? 0 : i, v.select<4, 1>(three).merge(0, v.select<4, 1>(0) > 1); return v);
    ACROSS(16, 16, i == 4 || i == 7 ? 9 : i, Indices at(1, three); v.iupdate(at, simd<int, 4>(9), at == 4 || at == 7); return v);
    ACROSS(16, 16, i * (i + 1) / 2, for (int j = 1; j < 13 + three; j++) v[j] += v[j - 1]; return v);
    // A loop changes one vector in place, while a copy of it is kept, and while it swaps with another.
    ACROSS(8, 8, i < 3 ? i + 30 : i, for (int j = 0; j < three; j++) { if (v[7] == j) v = 0; v[j] += 10 * three; } return v);
    ACROSS(8, 8, i == 2 ? 7 : 0, auto old = v; for (int j = 0; j < three; j++) { old = v; v[j] = 9; } return v - old);
    ACROSS(8, 8, i == 1 ? 9 : 0, simd<int, 8> w = 0; for (int j = 0; j < three; j++) { v[j] = 9; std::swap(v, w); } return v);
    ACROSS(8, 8, i == 3 ? 0x703 : i, v.bit_cast_view<uint8_t>()[4 * three + 1] = 7; return v);
    ACROSS(8, 4, 2 * i + 1, return simd<int64_t, 4>(v.bit_cast_view<int64_t>()) >> 32);
    ACROSS(37, 1, 666 + 36 * 1000 - 3, return reduce<int>(v, std::plus<>()) + hmax<int>(v) * 1000 + hmin<int>(simd<int, 37>(v - three)));
    ACROSS(20, 1, 0xffff0 * 4 + 2, return ballot(simd<uint32_t, 20>(v > three)) * 4 + (v > three).any() * 2 + (v > three).all());
    ACROSS(8, 8, i < 4 ? 14 : 126, simd<float, 8> x = v; return experimental::dp4(x, x));
    ACROSS(8, 8, i == 3 ? 103 : 2 * i, keep(v, three); return keep(v, 0));
    ACROSS(8, 1, 1, uint64_t before = rdtsc(); experimental::wait(v); return rdtsc() >= before);
}

// Element `index` of a matrix whose elements are small integers.
template <Precision precision> int element(const uint32_t *words, int index) {
    constexpr int bits = xmx::detail::dpas_bitsize_from_precision<precision>();
    uint32_t raised = words[index * bits / 32] << (32 - bits - index * bits % 32) & ~uint32_t(0xffffffffull >> bits);
    if (precision == Precision::fp16) return sycl::bit_cast<half>(uint16_t(raised >> 16));
    if (bits > 8) return sycl::bit_cast<float>(raised);
    bool is_signed = precision == Precision::s8 || precision == Precision::s4 || precision == Precision::s2;
    return is_signed ? int(raised) >> (32 - bits) : raised >> (32 - bits);
}

template <Precision precision> uint32_t any_word() {
    auto number = [] { return float(int(random_bits() % 5) - 2); };
    if (precision == Precision::fp16) return sycl::bit_cast<uint32_t>(sycl::half2(number(), number()));
    if (precision == Precision::bf16) return sycl::bit_cast<uint32_t>(number()) | sycl::bit_cast<uint32_t>(number()) >> 16;
    return precision == Precision::tf32 ? sycl::bit_cast<uint32_t>(number()) : random_bits();
}

// With `shared`, each of two work-items has half of A.
template <typename R, Precision of_a, Precision of_b, int rows, int columns, bool has_c, bool shared = false>
void product(sycl::queue &queue) {
    constexpr int a_bits = xmx::detail::dpas_bitsize_from_precision<of_a>();
    constexpr int b_bits = xmx::detail::dpas_bitsize_from_precision<of_b>();
    constexpr int depth = 8 * std::min(8, 32 / std::max(a_bits, b_bits)), size = rows * columns;
    constexpr int a_words = rows * depth * a_bits / 32, b_words = depth * columns * b_bits / 32;
    Shared<uint32_t> a(queue, a_words), b(queue, b_words);
    Shared<R> out(queue, 2 * size);
    std::generate_n(a.data, a_words, any_word<of_a>);
    std::generate_n(b.data, b_words, any_word<of_b>);
    queue.parallel_for(sycl::nd_range<1>(2, 2), [a = a.data, b = b.data, out = out.data](sycl::nd_item<1> item) SYCL_ESIMD_KERNEL {
        using U = uint32_t;
        constexpr int own = shared ? a_words / 2 : a_words;
        int id = item.get_local_id(0);
        simd<U, own> A(a + (shared ? id * own : 0));
        simd<U, b_words> B(b);
        simd<R, size> C = simd<int, size>(0, 1) % 16, result;
        if constexpr (shared && has_c) result = xmx::dpasw<8, rows, R, U, U, of_b, of_a>(C, B, A);
        else if constexpr (shared) result = xmx::dpasw<8, rows, R, U, U, of_b, of_a>(B, A);
        else if constexpr (has_c) result = xmx::dpas<8, rows, R, R, U, U, of_b, of_a>(C, B, A);
        else result = xmx::dpas<8, rows, R, U, U, of_b, of_a>(B, A);
        result.copy_to(out + id * size);
    }).wait();
    for (int i = 0; i < size; i++) {
        constexpr int together = 32 / b_bits;
        int sum = has_c ? i % 16 : 0;
        for (int k = 0; k < depth; k++)
            sum += element<of_a>(a.data, i / columns * depth + k) *
                   element<of_b>(b.data, (k / together * columns + i % columns) * together + k % together);
        REQUIRE(float(out[i]) == sum && float(out[size + i]) == sum);
    }
}

int main() {
    sycl::queue queue;
    integers(queue);
    floats(queue);
    regions(queue);
    product<int, Precision::s8, Precision::u8, 8, 8, true>(queue);
    product<int, Precision::u2, Precision::s8, 3, 16, false>(queue);
    product<int, Precision::u8, Precision::s4, 2, 8, true>(queue);
    product<int, Precision::u4, Precision::s2, 1, 8, true>(queue);
    product<float, Precision::tf32, Precision::tf32, 2, 16, true>(queue);
    product<float, Precision::fp16, Precision::fp16, 4, 8, false>(queue);
    product<half, Precision::fp16, Precision::fp16, 1, 16, true>(queue);
    product<bfloat16, Precision::bf16, Precision::bf16, 2, 16, true>(queue);
    product<int, Precision::s8, Precision::s8, 4, 8, true, true>(queue);
    product<float, Precision::bf16, Precision::bf16, 8, 8, false, true>(queue);
}
