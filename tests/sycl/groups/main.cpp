// What work-items do together, used correctly.
// builds: -g -O0 | -g -O2
#include "sycl_case.hpp"

constexpr int count = 256, group = 64;

template <typename T, sycl::memory_scope Scope = sycl::memory_scope::device>
using Atomic = sycl::atomic_ref<T, sycl::memory_order::relaxed, Scope>;

void reductions(sycl::queue &queue) {
    Shared<int> sum(queue, 1), peak(queue, 1);
    Shared<float> half_sum(queue, 1);
    queue.parallel_for(sycl::range<1>(1000), sycl::reduction(sum.data, sycl::plus<>()),
                       [](sycl::id<1> i, auto &total) { total += int(i); }).wait();
    queue.parallel_for(sycl::nd_range<1>(count, group), sycl::reduction(peak.data, sycl::maximum<>()),
                       sycl::reduction(half_sum.data, sycl::plus<>()), [](sycl::nd_item<1> item, auto &most, auto &total) {
        most.combine(item.get_global_id(0) % 100);
        total += 0.5f;
    }).wait();
    REQUIRE(sum[0] == 499500 && peak[0] == 99 && half_sum[0] == count / 2);
}

void algorithms(sycl::queue &queue) {
    Shared<int> in(queue, count), scanned(queue, count), wrong(queue, 1);
    std::iota(in.data, in.data + count, 0);
    queue.parallel_for(sycl::nd_range<1>(count, group), [in = in.data, out = scanned.data, wrong = wrong.data](auto item) {
        auto check = [=](bool holds, int line = __builtin_LINE()) {
            if (!holds) Atomic<int>(*wrong).store(line);
        };
        sycl::group<1> all = item.get_group();
        sycl::sub_group lanes = item.get_sub_group();
        int id = item.get_local_id(0), start = all.get_group_id(0) * group;
        int lane = lanes.get_local_linear_id(), width = lanes.get_local_linear_range();
        check(sycl::reduce_over_group(all, id, sycl::plus<>()) == group * (group - 1) / 2);
        check(sycl::reduce_over_group(all, float(id), sycl::maximum<>()) == group - 1);
        check(sycl::reduce_over_group(lanes, 1u << lane, sycl::bit_or<>()) == ~0u >> (32 - width));
        check(sycl::reduce_over_group(all, id < 3 ? 2 : 1, sycl::multiplies<>()) == 8);
        check(sycl::reduce_over_group(all, id != 5, sycl::logical_and<>()) == false);
        check(sycl::exclusive_scan_over_group(all, 2, sycl::plus<>()) == 2 * id);
        check(sycl::inclusive_scan_over_group(lanes, 1l, sycl::plus<>()) == lane + 1);
        check(sycl::any_of_group(all, id == 3) && !sycl::all_of_group(lanes, lane > 0));
        check(sycl::group_broadcast(all, id * 1.5, 2) == 3.0 && sycl::group_broadcast(lanes, lane + 7) == 7);
        check(sycl::permute_group_by_xor(lanes, lane, 1) == (lane ^ 1));
        check(sycl::select_from_group(lanes, sycl::int2(lane, -lane), 4).y() == -4);
        int right = sycl::shift_group_left(lanes, lane, 1), left = sycl::shift_group_right(lanes, lane, 1);
        check((lane == width - 1 || right == lane + 1) && (lane == 0 || left == lane - 1));
        check(sycl::ext::oneapi::group_ballot(lanes, lane % 2).count() == width / 2);
        auto alike = sycl::ext::oneapi::experimental::get_ballot_group(lanes, lane < 5);
        check(sycl::reduce_over_group(alike, 1, sycl::plus<>()) == (lane < 5 ? 5 : width - 5));
        auto four = sycl::ext::oneapi::experimental::get_fixed_size_group<4>(lanes);
        check(sycl::reduce_over_group(four, lane, sycl::minimum<>()) == lane / 4 * 4);
        check(sycl::joint_reduce(all, in, in + count, sycl::maximum<>()) == count - 1);
        sycl::joint_inclusive_scan(all, in + start, in + start + group, out + start, sycl::plus<>());
        check(out[start + group - 1] == group * start + group * (group - 1) / 2);
    }).wait();
    if (wrong[0]) wrong_result("a group algorithm", wrong[0]);
    REQUIRE(scanned[3] == 6 && scanned[65] == 129);
}

void local_memory(sycl::queue &queue) {
    std::vector<int> values = counting(16 * 16), copied(count);
    {
        sycl::buffer<int, 2> matrix(values.data(), {16, 16});
        queue.submit([&](sycl::handler &handler) {
            sycl::accessor data(matrix, handler);
            sycl::local_accessor<int, 2> tile({4, 4}, handler);
            handler.parallel_for(sycl::nd_range<2>({16, 16}, {4, 4}), [=](sycl::nd_item<2> item) {
                size_t row = item.get_local_id(0), column = item.get_local_id(1);
                tile[row][column] = data[item.get_global_id()];
                int &bias = *sycl::ext::oneapi::group_local_memory<int>(item.get_group(), 1000);
                sycl::group_barrier(item.get_group());
                data[item.get_global_id()] = tile[column][row] + bias;
            });
        });
        sycl::buffer flat = matrix.reinterpret<int>(sycl::range<1>(count)), target(copied);
        queue.submit([&](sycl::handler &handler) {
            sycl::accessor in(flat, handler, sycl::read_only);
            sycl::accessor out(target, handler, sycl::write_only);
            sycl::local_accessor<int> block(group, handler);
            handler.parallel_for(sycl::nd_range<1>(count, group), [=](sycl::nd_item<1> item) {
                constexpr auto yes = sycl::access::decorated::yes;
                auto source = in.get_multi_ptr<yes>() + item.get_group(0) * group;
                item.wait_for(item.async_work_group_copy(block.get_multi_ptr<yes>(), source, group));
                out[item.get_global_id()] = block[group - 1 - item.get_local_id(0)];
            });
        });
    }
    REQUIRE(values[1] == 1016 && copied[62] == 1016);
}

struct Best {
    size_t index;
    int value;
};

// An optimiser copies the padding as if it were a field.
void padded(sycl::queue &queue) {
    Shared<Best> best(queue, 1);
    queue.submit([&](sycl::handler &handler) {
        sycl::local_accessor<Best> slots(4, handler);
        handler.parallel_for(sycl::nd_range<1>(4, 4), [=, out = best.data](sycl::nd_item<1> item) {
            size_t id = item.get_local_id(0);
            slots[id].index = id;
            slots[id].value = 2 * id;
            sycl::group_barrier(item.get_group());
            Best chosen = slots[3];
            chosen.value++;
            if (id == 0) *out = chosen;
        });
    }).wait();
    REQUIRE(best[0].index == 3 && best[0].value == 7);
}

void hierarchy(sycl::queue &queue) {
    Shared<int> sums(queue, 4);
    queue.submit([&](sycl::handler &handler) {
        handler.parallel_for_work_group(sycl::range<1>(4), sycl::range<1>(8), [out = sums.data](sycl::group<1> team) {
            int parts[8], scale = team.get_group_id(0) + 1;
            team.parallel_for_work_item([&](sycl::h_item<1> item) { parts[item.get_local_id(0)] = scale; });
            int total = 0;
            for (int part : parts) total += part;
            out[team.get_group_id(0)] = total;
        });
    }).wait();
    REQUIRE(sums[0] == 8 && sums[3] == 32);
}

void atomics(sycl::queue &queue) {
    Shared<long> integers(queue, 3);
    Shared<float> floats(queue, 2);
    Shared<double> doubles(queue, 1);
    queue.parallel_for(count, [n = integers.data, x = floats.data, y = doubles.data](size_t i) {
        Atomic<long>(n[0]) += 2;
        Atomic<long>(n[1]).fetch_min(-long(i));
        Atomic<long> last(n[2]);
        for (long seen = last.load(); !last.compare_exchange_weak(seen, seen + 3);) {}
        Atomic<float>(x[0]) -= 0.25f;
        Atomic<float>(x[1]).fetch_max(float(i));
        Atomic<double>(y[0]) += 1.0;
        sycl::atomic_fence(sycl::memory_order::acq_rel, sycl::memory_scope::device);
    }).wait();
    REQUIRE(integers[0] == 2 * count && integers[1] == 1 - count && integers[2] == 3 * count);
    REQUIRE(floats[0] == -count / 4 && floats[1] == count - 1 && doubles[0] == count);
}

template <int Size> void narrow_sub_groups(sycl::queue &queue) {
    Shared<int> sums(queue, count);
    queue.submit([&](sycl::handler &handler) {
        sycl::local_accessor<int> slots(group, handler);
        handler.parallel_for(sycl::nd_range<1>(count, group),
                             [=, out = sums.data](sycl::nd_item<1> item) [[sycl::reqd_sub_group_size(Size)]] {
            sycl::sub_group lanes = item.get_sub_group();
            size_t id = item.get_local_id(0);
            slots[id] = sycl::reduce_over_group(lanes, 1, sycl::plus<>());
            sycl::group_barrier(lanes);
            out[item.get_global_id(0)] = slots[id ^ 1] + 100 * lanes.get_group_linear_id();
        });
    }).wait();
    REQUIRE(sums[0] == Size && sums[group - 1] == Size + 100 * (group / Size - 1));
}

int main() {
    sycl::queue queue;
    reductions(queue);
    algorithms(queue);
    local_memory(queue);
    narrow_sub_groups<8>(queue);
    narrow_sub_groups<16>(queue);
    padded(queue);
    hierarchy(queue);
    atomics(queue);
}
