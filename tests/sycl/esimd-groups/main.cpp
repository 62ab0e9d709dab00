// Correct ESIMD kernels that tempt the checks: each way to order accesses, and lanes that are off or never used.
// builds: -g -O0
// tiers: optimised speculative
#include "sycl_case.hpp"

#include <sycl/ext/intel/esimd.hpp>

using namespace sycl::ext::intel::esimd;
namespace experimental = sycl::ext::intel::experimental::esimd;
using Item = sycl::nd_item<1>;
using Vector = simd<int, 8>;
using Offsets = simd<uint32_t, 8>;

constexpr int groups = 3, threads = 4;
constexpr sycl::specialization_id<int> bytes_to_reserve(0);

// `device` gets its local id and some zeros, and returns a vector. `host` gets the same id and a lane's number.
template <typename Device, typename Host> void same(sycl::queue &queue, int line, Device device, Host host) {
    Shared<int> out(queue, groups * threads * 8), zeros(queue, groups * 64);
    queue.parallel_for(sycl::nd_range<1>(groups * threads, threads), [=, out = out.data, zeros = zeros.data](Item item) SYCL_ESIMD_KERNEL {
        device(int(item.get_local_id(0)), zeros + item.get_group(0) * 64).copy_to(out + item.get_global_id(0) * 8);
    }).wait();
    for (int i = 0; i < groups * threads * 8; i++)
        if (out[i] != host(i / 8 % threads, i % 8)) wrong_result("the lanes agree", line);
}

#define SAME(on_host, ...)                                                                                             \
    same(queue, __LINE__, [](int id, int *zeros) SYCL_ESIMD_FUNCTION __attribute__((always_inline)) -> Vector { __VA_ARGS__; },            \
         [](int id, int i) { return int(on_host); })

int next(int id) { return (id + 1) % threads; }

void barriers(sycl::queue &queue) {
    SAME(next(id) + i, slm_init<128>(); slm_block_store(id * 32, Vector(id, 1)); barrier(); return slm_block_load<int, 8>(next(id) * 32));
    SAME(next(id), Vector(id).copy_to(zeros + id * 8); barrier(); return Vector(zeros + next(id) * 8));
    SAME(next(id) * 101,
         slm_init<128>();
         slm_block_store(id * 32, Vector(id));
         slm_allocator<128> more;
         slm_block_store(more.get_offset() + id * 32, Vector(100 * id));
         barrier();
         return slm_block_load<int, 8>(next(id) * 32) + slm_block_load<int, 8>(more.get_offset() + next(id) * 32));
    SAME((id + 3) % threads,
         using experimental::split_barrier, experimental::split_barrier_action;
         slm_init<256>();
         Vector own = id;
         for (int round = 0; round < 3; round++) {
             slm_block_store(round % 2 * 128 + id * 32, own);
             fence<memory_kind::local>();
             split_barrier<split_barrier_action::signal>();
             split_barrier<split_barrier_action::wait>();
             own = slm_block_load<int, 8>(round % 2 * 128 + next(id) * 32);
         }
         return own);
    // The last work-item produces for the first two, which hand the memory back. The third takes no part.
    SAME(id < 2 ? 6 + 3 * i : 0,
         slm_init<32>();
         named_barrier_init<3>();
         Vector sum = 0;
         for (int round = 1; round <= 3 && id != 2; round++) {
             if (id == 3) {
                 slm_block_store(0, Vector(round, 1));
                 named_barrier_signal(1, 1, 1, 2);
                 named_barrier_signal(2, 2, 2, 1);
                 named_barrier_wait(2);
             } else {
                 named_barrier_signal(1, 2, 1, 2);
                 named_barrier_wait(1);
                 sum += slm_block_load<int, 8>(0);
                 named_barrier_signal(2, 1, 2, 1);
             }
         }
         return sum);
    SAME(id ^ 1,
         named_barrier_init<1>();
         int first = experimental::named_barrier_allocate<2>();
         Vector(id).copy_to(zeros + id * 8);
         named_barrier_signal(first + id / 2, 0, 2, 2);
         named_barrier_wait(first + id / 2);
         return Vector(zeros + (id ^ 1) * 8));
}

void atomics(sycl::queue &queue) {
    using One = simd<uint32_t, 1>;
    SAME(threads * 8, slm_init<4>(); if (id == 0) slm_scalar_store(0, 0); barrier();
         slm_atomic_update<atomic_op::inc, uint32_t, 8>(Offsets(0)); barrier(); return slm_scalar_load<int>(0));
    // Each work-item waits for the flag of the one after it.
    SAME(threads - id,
         auto flags = reinterpret_cast<uint32_t *>(zeros + 32);
         Vector sum = 1;
         if (id + 1 < threads) {
             while (atomic_update<atomic_op::load, uint32_t, 1>(flags, One(4 * id + 4))[0] == 0) {}
             fence<memory_kind::global, fence_flush_op::none, fence_scope::gpu>();
             sum += Vector(zeros + id * 8 + 8);
         }
         sum.copy_to(zeros + id * 8);
         fence<fence_mask::global_coherent_fence>();
         atomic_update<atomic_op::inc, uint32_t, 1>(flags, One(4 * id));
         return sum);
}

void idle_lanes(sycl::queue &queue) {
    // The lanes that are off point far outside, or are misaligned or undefined.
    SAME(i < 2 ? 0 : 7, Offsets at(0, 1 << 24); at[1] = 4; at[2] = 1; simd_mask<8> on = Vector(0, 1) < 2 + zeros[0];
         return merge(gather<int, 8>(zeros, at, on), Vector(7), on));
    SAME(i < 4 ? 1 : 7, Offsets at; at.select<4, 1>(0) = 0; simd_mask<8> on = Vector(0, 1) < 4 + zeros[0];
         return merge(Vector(gather<int, 8>(zeros, at, on) + 1), Vector(7), on));
    // Neighbours' lanes overlap only where they are off.
    SAME(i / 2, scatter(zeros, Offsets(8 * id, 4), Vector(id), Vector(0, 1) < 2); barrier(); return Vector(zeros));
    // What is divided by 0, or does not fit, is thrown away.
    SAME(i ? 84 / i : -1, return merge(Vector(84 / Vector(zeros[0], 1)), Vector(-1), Vector(zeros[1], 1) > 0));
    SAME(i < 2 ? i * 2e9f : 0, simd<float, 8> x = simd<float, 8>(Vector(zeros[0], 1)) * 2e9f;
         return merge(convert<int>(x), Vector(0), x < 2.1e9f));
    // Vectors are filled piece by piece, and only in part.
    SAME(i, simd<int, 32> part; for (int j = zeros[0]; j < 8; j += 2) part.select<2, 1>(j) = simd<int, 2>(j, 1);
         return part.select<8, 1>(zeros[0]));
    SAME(7 - i % 4, simd<uint16_t, 8> at; at.select<4, 1>(0) = simd<uint16_t, 4>(7 + zeros[0], -1);
         return Vector(0, 1).iselect(at).replicate_w<2, 4>(0));
    SAME(i, slm_init<64>(); if (id == 0) slm_block_store(0, Vector(0, 1)); barrier();
         return simd<int, 16>(slm_block_load<int, 16>(0) * (zeros[0] + 1)).select<8, 1>(0));
}

struct Reserving;

void local_memory(sycl::queue &queue) {
    Shared<int> out(queue, 8 * threads);
    queue.submit([&](sycl::handler &handler) {
        handler.set_specialization_constant<bytes_to_reserve>(32 * threads);
        handler.parallel_for<Reserving>(sycl::nd_range<1>(threads, threads), [out = out.data](Item item, sycl::kernel_handler kernel) SYCL_ESIMD_KERNEL {
            slm_init(kernel.get_specialization_constant<bytes_to_reserve>());
            int id = item.get_local_id(0);
            slm_block_store(id * 32, Vector(id));
            item.barrier();
            slm_block_load<int, 8>(next(id) * 32).copy_to(out + id * 8);
        });
    }).wait();
    for (int i = 0; i < 8 * threads; i++) REQUIRE(out[i] == next(i / 8));

    // A local accessor's address serves as an offset, even when code chooses between two.
    queue.submit([&](sycl::handler &handler) {
        sycl::local_accessor<int> even(8 * threads, handler), odd(8 * threads, handler);
        handler.parallel_for(sycl::nd_range<1>(threads, threads), [=, out = out.data](Item item) SYCL_ESIMD_KERNEL {
            auto offset = [](auto accessor) SYCL_ESIMD_FUNCTION { return uint32_t(uintptr_t(accessor.template get_multi_ptr<sycl::access::decorated::no>().get())); };
            int id = item.get_local_id(0);
            uint32_t from = offset(even), to = offset(odd);
            slm_block_store(from + id * 32, Vector(id));
            for (int round = 0; round < out[0] + 2; round++) {
                barrier();
                slm_scatter(Offsets(to + id * 32, 4), slm_block_load<int, 8>(from + next(id) * 32));
                std::swap(from, to);
            }
            barrier();
            block_load<int, 8>(odd, id * 32).copy_to(out + id * 8);
            if (id == 0) sycl::ext::oneapi::experimental::printf("the first has %d\n", odd[0]);
        });
    }).wait();
    for (int i = 0; i < 8 * threads; i++) REQUIRE(out[i] == (i / 8 + 3) % threads);
}

int main() {
    sycl::queue queue;
    barriers(queue);
    atomics(queue);
    idle_lanes(queue);
    local_memory(queue);
}
