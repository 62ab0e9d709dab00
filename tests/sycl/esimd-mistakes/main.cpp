// Each check finds its mistake in an ESIMD kernel, and names the lane. -DFIXED repairs them all.
// builds: -g -O2
// tiers: optimised speculative
#include "sycl_case.hpp"

#include <sycl/ext/intel/esimd.hpp>

using namespace sycl::ext::intel::esimd;
namespace experimental = sycl::ext::intel::experimental::esimd;
using Item = sycl::nd_item<1>;
using Vector = simd<int, 8>;
using Offsets = simd<uint32_t, 8>;

const sycl::nd_range<1> pair(2, 2);

// `slip` is 1, or 0 in the repaired program.
void bounds(sycl::queue &queue, int slip) {
    Shared<int> numbers(queue, 16 - 3 * slip), results(queue, 16);
    int *in = numbers.data, *out = results.data;
    std::iota(in, in + 13, 0);
    queue.parallel_for<class BlockTail>(2, [=](sycl::id<1> id) SYCL_ESIMD_KERNEL {
        Vector block(in + id * 8); // expect: out-of-bounds
        Vector(block + 1).copy_to(in + id * 8); // expect: out-of-bounds
    }).wait();
    // The lanes inside the memory are still moved.
    REQUIRE(in[12] == 13);
    queue.single_task<class GatherMask>([=]() SYCL_ESIMD_KERNEL {
        Offsets indices(7, 1);
        gather<int, 8>(in, indices * 4, indices < 13 + slip).select<4, 1>(0).read().copy_to(out); // expect: out-of-bounds
    }).wait();
    queue.single_task<class Region>([=]() SYCL_ESIMD_KERNEL {
        Vector all(in);
        all.select<4, 1>(4 + slip) = 0; // expect: out-of-bounds
        all.iselect(simd<uint16_t, 8>(slip, 1)).copy_to(out); // expect: out-of-bounds
    }).wait();
    queue.parallel_for<class SmallLocal>(pair, [=](Item item) SYCL_ESIMD_KERNEL {
        slm_init<64>();
        slm_block_store(item.get_local_id(0) * (32 + 16 * slip), Vector(1)); // expect: out-of-bounds
    }).wait();
    queue.submit([&](sycl::handler &handler) {
        sycl::local_accessor<int> first(8, handler), second(8, handler);
        handler.parallel_for<class LocalAccessor>(sycl::nd_range<1>(1, 1), [=](Item) SYCL_ESIMD_KERNEL {
            block_store(second, 0, Vector(0));
            scatter(first, Offsets(4 * slip, 4), Vector(1)); // expect: out-of-bounds
        });
    }).wait();
}

void addresses(sycl::queue &queue, int slip) {
    Shared<int> results(queue, 32);
    std::vector<int> on_host(8);
    int *out = results.data, *table = slip ? on_host.data() : out, *gone = sycl::malloc_shared<int>(8, queue);
    queue.single_task<class ElementOffsets>([=]() SYCL_ESIMD_KERNEL {
        atomic_update<atomic_op::add, int, 8>(out, Offsets(0, 4 - 3 * slip), Vector(1)); // expect: misaligned
        block_store(out + 16 + slip, Vector(1)); // expect: misaligned
    }).wait();
    if (slip) sycl::free(gone, queue);
    queue.single_task<class Pointers>([=]() SYCL_ESIMD_KERNEL {
        Vector weights = gather<int, 8>(table, Offsets(0, 4)); // expect: host-pointer
        scatter(gone, Offsets(0, 4), weights); // expect: use-after-free
    }).wait();
    if (!slip) sycl::free(gone, queue);

    int *matrix = sycl::aligned_alloc_shared<int>(64, 64, queue);
    std::fill_n(matrix, 64, 0);
    queue.single_task<class Surface>([=]() SYCL_ESIMD_KERNEL {
        Vector sum = load_2d<int, 4, 2>(matrix, 63 + slip, 1, 63 + slip, 0, 0); // expect: misaligned
        sum += load_2d<int, 4, 2>(matrix + slip, 63, 1, 63, 0, 0); // expect: misaligned
        store_2d<int, 4, 2>(matrix, 63, 3 + slip, 63, 0, 3, sum); // expect: out-of-bounds
    }).wait();
    sycl::free(matrix, queue);
}

void values(sycl::queue &queue, int slip) {
    Shared<int> results(queue, 16);
    int *out = results.data, *fresh = sycl::malloc_device<int>(8, queue);
    queue.memset(fresh, 0, 32 - 8 * slip).wait();
    queue.single_task<class Unwritten>([=]() SYCL_ESIMD_KERNEL {
        Vector(Vector(fresh) * 3).copy_to(out); // expect: uninitialized
    }).wait();
    queue.single_task<class MaskedLane>([=]() SYCL_ESIMD_KERNEL {
        Vector some = gather<int, 8>(out, Offsets(0, 4), Vector(0, 1) < 8 - slip);
        out[8] = reduce<int>(some, std::plus<>()); // expect: uninitialized
    }).wait();
    queue.single_task<class HalfFilled>([=]() SYCL_ESIMD_KERNEL {
        Vector sums;
        for (int lane = 0; lane < 8 - slip; lane++) sums[lane] = lane;
        Vector(sums + slip).copy_to(out); // expect: uninitialized
    }).wait();
    queue.parallel_for<class FreshLocal>(sycl::nd_range<1>(1, 1), [=](Item) SYCL_ESIMD_KERNEL {
        slm_init<32>();
        slm_scatter(Offsets(0, 4), Vector(1), Vector(0, 1) >= slip);
        slm_block_load<int, 8>(0).copy_to(out); // expect: uninitialized
    }).wait();
    queue.single_task<class Arithmetic>([=]() SYCL_ESIMD_KERNEL {
        Vector(100 / Vector(1 - 4 * slip, 1)).copy_to(out); // expect: division-by-zero
        convert<int>(convert<float>(Vector(0, slip)) * 1e9f).copy_to(out + 8); // expect: undefined-arithmetic
    }).wait();
    sycl::free(fresh, queue);
}

void order(sycl::queue &queue, int slip) {
    Shared<int> results(queue, 16);
    int *out = results.data;
    queue.parallel_for<class Overlap>(2, [=](sycl::id<1> id) SYCL_ESIMD_KERNEL {
        Vector(id + 1).copy_to(out + (1 - id) * (8 - 2 * slip)); // expect: data-race
    }).wait();
    queue.parallel_for<class EarlyRead>(pair, [=](Item item) SYCL_ESIMD_KERNEL {
        using experimental::split_barrier, experimental::split_barrier_action;
        slm_init<64>();
        int id = item.get_local_id(0);
        slm_scatter(Offsets(id * 32, 4), Vector(id));
        split_barrier<split_barrier_action::signal>();
        if (!slip) split_barrier<split_barrier_action::wait>();
        slm_gather<int, 8>(Offsets(32 - id * 32, 4)).copy_to(out + id * 8); // expect: data-race
        if (slip) split_barrier<split_barrier_action::wait>();
    }).wait();
    queue.parallel_for<class Divergence>(pair, [=](Item item) SYCL_ESIMD_KERNEL {
        if (item.get_local_id(0) >= slip) barrier(); // expect: barrier-divergence
    }).wait();
    queue.parallel_for<class Unsignalled>(pair, [=](Item item) SYCL_ESIMD_KERNEL {
        named_barrier_init<2>();
        named_barrier_signal(1, 0, 2 + slip, 2);
        named_barrier_wait(1); // expect: barrier-divergence
    }).wait();
}

void unknown(sycl::queue &queue, int slip) {
    queue.single_task<class RawSend>([=]() SYCL_ESIMD_KERNEL {
        if (slip) raw_send<8, 0, 1>(Offsets(0), 0, 0); // expect: unsupported
    }).wait();
}

int main(int argument_count, char **) {
    sycl::queue queue;
    for (auto kernels : {bounds, addresses, values, order, unknown}) kernels(queue, !is_fixed(argument_count));
}
