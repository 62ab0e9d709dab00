// Every kind of ESIMD access moves what the host says, in USM, accessors, local accessors and shared local memory.
// The second build has the intrinsics for surfaces, and LLVM's own gathers and scatters.
// builds: -O2 | -O0 -fno-sycl-esimd-force-stateless-mem -D__ESIMD_GATHER_SCATTER_LLVM_IR
// tiers: optimised speculative
#include "sycl_case.hpp"

#include <sycl/ext/intel/esimd.hpp>

#include <algorithm>
#include <array>

using namespace sycl::ext::intel::esimd;
namespace experimental = sycl::ext::intel::experimental::esimd;
using Offsets = simd<uint32_t, 8>;
using sycl::half;

constexpr int size = 256;
// A cache hint makes the headers choose the newer intrinsics.
constexpr properties cached{cache_hint_L1<cache_hint::uncached>, cache_hint_L2<cache_hint::uncached>, alignment<16>};

enum Memory { usm = 1, buffer = 2, local = 4, global = usm | buffer, all = global | local };

// `device` gets memory that holds the numbers from 0 to 99 over and over, and `host` an array with the same.
template <typename T, int kinds, typename Device, typename Host> void same(sycl::queue &queue, int line, Device device, Host host) {
    std::array<T, size> start, wanted;
    for (int i = 0; i < size; i++) start[i] = wanted[i] = T(i % 100);
    host(wanted.data());
    T *data = sycl::aligned_alloc_shared<T>(64, size, queue);
    auto compare = [&] {
        if (!std::equal(wanted.begin(), wanted.end(), data)) wrong_result("the memory agrees", line);
    };
    if constexpr (kinds & usm) {
        std::copy(start.begin(), start.end(), data);
        queue.single_task([=]() SYCL_ESIMD_KERNEL { device(data); }).wait();
        compare();
    }
    if constexpr (kinds & buffer) {
        sycl::buffer<T> copy(start.begin(), start.end());
        queue.submit([&](sycl::handler &handler) {
            sycl::accessor memory(copy, handler);
            handler.single_task([=]() SYCL_ESIMD_KERNEL { device(memory); });
        });
        std::copy_n(sycl::host_accessor(copy).begin(), size, data);
        compare();
    }
    if constexpr (kinds & local) {
        std::copy(start.begin(), start.end(), data);
        queue.submit([&](sycl::handler &handler) {
            sycl::local_accessor<T> before(16, handler), memory(size, handler);
            handler.parallel_for(sycl::nd_range<1>(1, 1), [=](sycl::nd_item<1>) SYCL_ESIMD_KERNEL {
                before[0] = T(0);
                for (int i = 0; i < size; i += 16) block_store(memory, i * sizeof(T), simd<T, 16>(data + i));
                device(memory);
                for (int i = 0; i < size; i += 16) block_load<T, 16>(memory, i * sizeof(T)).copy_to(data + i);
            });
        }).wait();
        compare();
    }
    sycl::free(data, queue);
}

#define SAME(Type, kinds, on_device, ...)                                                                              \
    {                                                                                                                  \
        using T = Type;                                                                                                \
        same<T, kinds>(queue, __LINE__, [](auto m) SYCL_ESIMD_FUNCTION { UNWRAP on_device; }, [](T *m) { __VA_ARGS__; });                  \
    }
#define UNWRAP(...) __VA_ARGS__
#define EACH(count) for (int i = 0; i < count; i++)

template <typename T> Offsets at(int first, int step) { return Offsets(first * sizeof(T), step * sizeof(T)); }
// Switches every third lane off.
simd_mask<8> some() { return Offsets(0, 1) % 3 != 0; }

template <typename Type> void scattered(sycl::queue &queue) {
    SAME(Type, all, (scatter<T, 8>(m, at<T>(200, 2), gather<T, 8>(m, at<T>(1, 3), some()), some())),
         EACH(8) if (i % 3) m[200 + 2 * i] = m[1 + 3 * i]);
    SAME(Type, all, (scatter<T, 8>(m, at<T>(200, 1), gather<T, 8>(m, at<T>(1, 3), some(), simd<T, 8>(T(77))))),
         EACH(8) m[200 + i] = i % 3 ? m[1 + 3 * i] : T(77));
}

void blocks(sycl::queue &queue) {
    SAME(int, all, (block_store(m, 512, block_load<T, 32>(m, 16))), EACH(32) m[128 + i] = m[4 + i]);
    SAME(int, buffer, (block_store(m, 512, block_load<T, 8>(m, 32, overaligned<16>))), EACH(8) m[128 + i] = m[8 + i]);
    SAME(short, all, (block_store(m, 256, block_load<T, 16>(m, 4, properties{alignment<4>}))), EACH(16) m[128 + i] = m[2 + i]);
    SAME(uint8_t, global, (block_store(m, 128, block_load<T, 64>(m, 16, cached), cached)), EACH(64) m[128 + i] = m[16 + i]);
    SAME(double, all, (block_store(m, 1024, block_load<T, 8>(m, 1 << 20, simd_mask<1>(0), simd<T, 8>(5)), simd_mask<1>(1));
                       block_store(m, 1 << 20, simd<T, 8>(6), simd_mask<1>(0))),
         EACH(8) m[128 + i] = 5);
    SAME(int8_t, usm, (simd<T, 37>(m + 1).copy_to(m + 219)), EACH(37) m[219 + i] = m[1 + i]);
    SAME(short, buffer | local, (simd<T, 19> v; v.copy_from(m, 2, element_aligned); v.copy_to(m, 2 * 237, element_aligned)),
         EACH(19) m[237 + i] = m[1 + i]);
    SAME(int, global, (scatter<T, 16, 2>(m, at<T>(200, 4), gather<T, 16, 2>(m, at<T>(0, 8), some(), cached), some(), cached)),
         EACH(16) if (i / 2 % 3) m[200 + i / 2 * 4 + i % 2] = m[i / 2 * 8 + i % 2]);
    SAME(int, usm, (block_store(m, 512, gather<T, 24, 3>(m, at<T>(0, 8), cached))), EACH(24) m[128 + i] = m[i % 8 * 8 + i / 8]);
    SAME(int, global, (prefetch<T, 8>(m, at<T>(0, 1000), properties{cache_hint_L1<cache_hint::cached>, cache_hint_L2<cache_hint::cached>})), );
    SAME(float, usm, (scatter_rgba<rgba_channel_mask::GR>(m, at<T>(200, 4), gather_rgba<rgba_channel_mask::AG>(m, at<T>(0, 4), some()), some())),
         EACH(16) if (i / 2 % 3) m[200 + i / 2 * 4 + i % 2] = m[i / 2 * 4 + 1 + i % 2 * 2]);
    SAME(int, buffer, (scatter_rgba<rgba_channel_mask::GR>(m, at<T>(0, 4), gather_rgba<rgba_channel_mask::AG>(m, at<T>(0, 4), 16), 800)),
         EACH(16) m[200 + i / 2 * 4 + i % 2] = m[4 + i / 2 * 4 + 1 + i % 2 * 2]);
    SAME(int, usm, (slm_init<256>(); slm_block_store(0, simd<T, 64>(m));
                    slm_scatter_rgba<T, 8, rgba_channel_mask::R>(at<T>(0, 4), slm_gather_rgba<T, 8, rgba_channel_mask::B>(at<T>(32, 4)));
                    slm_scalar_store(4, slm_scalar_load<T>(252)); slm_scatter(at<T>(2, 4), experimental::lsc_slm_gather<T>(at<T>(40, 1)));
                    slm_block_load<T, 32>(0).copy_to(m)),
         EACH(8) m[4 * i] = m[34 + 4 * i], m[2 + 4 * i] = m[40 + i]; m[1] = 63);
}

// Lanes 1, 2, 4, 5 and 7 update elements 9, 10, 10, 9 and 9, and store what they find.
Offsets colliding() { return Offsets(0, 1) % 2 * -1 + 10; }
#define ATOMIC(Type, kinds, op, new_value, ...)                                                                        \
    SAME(Type, kinds,                                                                                                  \
         (simd<T, 8> x = simd<int, 8>(-5, 5);                                                                          \
          scatter<T, 8>(m, at<T>(200, 1), atomic_update<atomic_op::op, T, 8>(m, Offsets(colliding() * sizeof(T)), ##__VA_ARGS__, some()), some())), \
         EACH(8) if (i % 3) { T x = T(5 * i - 5), old = m[200 + i] = m[10 - i % 2]; m[10 - i % 2] = new_value; })

void atomics(sycl::queue &queue) {
    ATOMIC(uint32_t, all, inc, old + 1);
    ATOMIC(uint16_t, all, dec, old - 1);
    ATOMIC(uint32_t, usm, dec, old - 1);
    ATOMIC(int, usm, smax, std::max<T>(old, x - 1), x - 1);
    ATOMIC(int, global, load, old);
    ATOMIC(int, all, add, old + x, x);
    ATOMIC(int64_t, usm | local, sub, old - x, x);
    ATOMIC(int, usm, smin, std::min<T>(old, -x), -x);
    ATOMIC(short, usm, smax, std::max<T>(old, x - 1), simd<T, 8>(x - 1));
    ATOMIC(uint32_t, usm, umin, std::min<T>(old, x - 1), x - 1);
    ATOMIC(uint32_t, usm | local, umax, std::max<T>(old, x - 1), x - 1);
    ATOMIC(int, usm, bit_and, old & ~x, ~x);
    ATOMIC(int, usm, bit_or, old | x, x);
    ATOMIC(int, usm, bit_xor, old ^ x, x);
    ATOMIC(int, buffer, xchg, x, x);
    ATOMIC(int, all, cmpxchg, old == 10 ? x : old, x, simd<T, 8>(10));
    ATOMIC(short, usm, cmpxchg, old == 10 ? x : old, x, simd<T, 8>(10));
    ATOMIC(float, global, fadd, old + x, x);
    ATOMIC(double, usm, fsub, old - x, x);
    ATOMIC(float, all, fmax, std::max(old, x), x);
    ATOMIC(half, usm | local, fmin, std::min(old, x), x);
    ATOMIC(half, usm, fadd, old + x, x);
    ATOMIC(float, usm | local, fcmpxchg, old == 10 ? x : old, x, simd<T, 8>(10));
    SAME(int, all, (atomic_update<atomic_op::store, T, 8>(m, at<T>(0, 2), simd<T, 8>(7, 1), some())), EACH(8) if (i % 3) m[2 * i] = 7 + i);
}

// The first 128 elements as a surface whose rows have 64 bytes.
template <typename T> T surface(T *m, int x, int y) {
    constexpr int width = 64 / sizeof(T);
    return x < 0 || x >= width || y < 0 || y >= 128 / width ? 0 : m[y * width + x];
}
#define SURFACE m, 63, 2 * sizeof(T) - 1, 63

void blocks_2d(sycl::queue &queue) {
    SAME(int, usm, (load_2d<T, 6, 3>(SURFACE, 2, 1).copy_to(m + 128)), EACH(18) m[128 + i] = surface(m, 2 + i % 6, 1 + i / 6));
    SAME(int, usm, (load_2d<T, 8, 3, 2>(SURFACE, 4, -1).copy_to(m + 128)),
         EACH(48) m[128 + i] = surface(m, 4 + i / 24 * 8 + i % 8, -1 + i % 24 / 8));
    SAME(float, usm, (load_2d<T, 4, 8, 1, true>(SURFACE, -1, 2).copy_to(m + 128)), EACH(32) m[128 + i] = surface(m, -1 + i / 8, 2 + i % 8));
    SAME(short, usm, (load_2d<T, 16, 4, 1, false, true>(SURFACE, 20, 0).copy_to(m + 128)),
         EACH(64) m[128 + i] = surface(m, 20 + i % 32 / 2, i / 32 * 2 + i % 2));
    SAME(int, usm, (store_2d<T, 6, 3>(SURFACE, 1, 1, simd<T, 18>(m + 150))), EACH(18) m[(1 + i / 6) * 16 + 1 + i % 6] = m[150 + i]);
    SAME(short, usm, (prefetch_2d<T, 8, 2>(SURFACE, 0, 99, properties{cache_hint_L1<cache_hint::cached>, cache_hint_L2<cache_hint::cached>});
                      store_2d<T, 8, 2>(SURFACE, 28, 3, simd<T, 16>(m + 150))),
         EACH(4) m[124 + i] = m[150 + i]);
    SAME(int, usm, (experimental::config_2d_mem_access<T, 8, 2, 1> block(SURFACE, 12, 1);
                    auto loaded = experimental::lsc_load_2d<T, 8, 2, 1, false, false>(block);
                    block.set_x(0).set_y(5); experimental::lsc_store_2d<T, 8, 2, 1>(block, loaded)),
         EACH(16) m[(5 + i / 8) * 16 + i % 8] = surface(m, 12 + i % 8, 1 + i / 8));
    SAME(int, usm, (experimental::config_2d_mem_access<T, 4, 8, 1> block(SURFACE, 3, 0);
                    experimental::lsc_load_2d<T, 4, 8, 1, true, false>(block).copy_to(m + 128)),
         EACH(32) m[128 + i] = surface(m, 3 + i / 8, i % 8));
    SAME(short, usm, (experimental::config_2d_mem_access<T, 16, 4, 1> block(SURFACE, 2, 0);
                      experimental::lsc_load_2d<T, 16, 4, 1, false, true>(block).copy_to(m + 128)),
         EACH(64) m[128 + i] = surface(m, 2 + i % 32 / 2, i / 32 * 2 + i % 2));
}

// Moves a picture right and down by a pixel, in blocks that cross each of its edges.
void media_blocks(sycl::queue &queue) {
    constexpr int width = 11, height = 7;
    std::vector<int> from = counting(width * height), to(width * height);
    for (int &pixel : from) pixel = pixel * 0x01010101 + 0x00010203;
    {
        auto image = [](std::vector<int> &pixels) {
            return sycl::image<2>(pixels.data(), sycl::image_channel_order::rgba, sycl::image_channel_type::unsigned_int8, {width, height});
        };
        sycl::image<2> source = image(from), target = image(to);
        queue.submit([&](sycl::handler &handler) {
            auto in = source.get_access<sycl::uint4, sycl::access::mode::read>(handler);
            auto out = target.get_access<sycl::uint4, sycl::access::mode::write>(handler);
            handler.parallel_for(sycl::range<2>(4, 4), [=](sycl::id<2> id) SYCL_ESIMD_KERNEL {
                int x = id[0] * 12, y = id[1] * 2;
                simd<uint8_t, 32> bytes = media_block_load<uint8_t, 2, 16>(in, x - 4, y - 1);
                media_block_store<int, 2, 3>(out, x, y, bytes.bit_cast_view<int, 2, 4>().select<2, 1, 3, 1>().read());
            });
        });
    }
    EACH(width * height) REQUIRE(to[i] == from[std::max(i / width - 1, 0) * width + std::max(i % width - 1, 0)]);
}

int main() {
    sycl::queue queue;
    scattered<uint8_t>(queue);
    scattered<half>(queue);
    scattered<float>(queue);
    scattered<int64_t>(queue);
    blocks(queue);
    atomics(queue);
    blocks_2d(queue);
    media_blocks(queue);
}
