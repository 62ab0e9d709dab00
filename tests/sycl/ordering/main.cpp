// Scopes and orders in SYCL: mistakes that FIXED repairs, and correct uses that resemble them.
// builds: -g -O0 | -g -O2
// mention: memory_scope::work_group
// mention: memory_order::acquire
// mention: different rounds
#include "sycl_case.hpp"

using Order = sycl::memory_order;
using Scope = sycl::memory_scope;

template <Scope scope = Scope::device> using Atomic = sycl::atomic_ref<int, Order::relaxed, scope>;

template <Scope scope> void count(sycl::queue &queue) {
    Shared<int> total(queue, 1);
    queue.parallel_for(sycl::nd_range<1>(64, 64), [word = total.data](sycl::nd_item<1>) {
        Atomic<scope>(*word).fetch_add(1); // expect: data-race
    }).wait();
}

template <Order order> void pass_to_group(sycl::queue &queue) {
    Shared<int> words(queue, 3);
    queue.parallel_for(sycl::nd_range<1>(16, 8), [data = words.data](sycl::nd_item<1> item) {
        if (item.get_global_id(0) == 0) {
            data[0] = 42; // expect: data-race
            Atomic<>(data[1]).store(1, Order::release);
        }
        if (item.get_global_id(0) == 8)
            while (!Atomic<>(data[1]).load(order)) {}
        sycl::group_barrier(item.get_group());
        if (item.get_global_id(0) == 9) data[2] = data[0]; // expect: data-race
    }).wait();
    REQUIRE(words[2] == 42);
}

template <Scope scope> void reverse(sycl::queue &queue) {
    Shared<int> out(queue, 64);
    queue.submit([&](sycl::handler &handler) {
        sycl::local_accessor<int> tile(64, handler);
        handler.parallel_for(sycl::nd_range<1>(64, 64), [=, out = out.data](sycl::nd_item<1> item) {
            size_t id = item.get_local_id(0);
            tile[id] = id; // expect: data-race
            sycl::group_barrier(item.get_group(), scope);
            out[id] = tile[63 - id]; // expect: data-race
        });
    }).wait();
}

void take_turns(sycl::queue &queue, int rounds, int spread) {
    queue.parallel_for(sycl::nd_range<1>(8, 8), [=](sycl::nd_item<1> item) {
        for (int round = 0; round < rounds; round++)
            if ((round + spread * item.get_local_id(0)) % 2)
                sycl::group_barrier(item.get_group()); // expect: barrier-divergence
    }).wait();
}

// A flag in local memory orders global memory too.
void local_flag(sycl::queue &queue) {
    Shared<int> words(queue, 2);
    queue.submit([&](sycl::handler &handler) {
        sycl::local_accessor<int> flag(1, handler);
        handler.parallel_for(sycl::nd_range<1>(64, 64), [=, data = words.data](sycl::nd_item<1> item) {
            Atomic<Scope::work_group> ready(flag[0]);
            if (item.get_local_id(0) == 0) ready.store(0);
            sycl::group_barrier(item.get_group());
            if (item.get_local_id(0) == 32) data[0] = 7, ready.store(1, Order::release);
            if (item.get_local_id(0) != 0) return;
            while (!ready.load(Order::acquire)) {}
            data[1] = data[0];
        });
    }).wait();
    REQUIRE(words[1] == 7);
}

// Each lane of the first sub-group looks back at one earlier tile.
void look_back(sycl::queue &queue) {
    constexpr int tiles = 40, size = 64;
    Shared<int> memory(queue, 2 * tiles + 1), out(queue, tiles * size);
    int *states = memory.data, *sums = states + tiles, *ticket = sums + tiles;
    queue.parallel_for(sycl::nd_range<1>(tiles * size, size), [=, out = out.data](sycl::nd_item<1> item) {
        auto group = item.get_group();
        auto lanes = item.get_sub_group();
        int tile = sycl::group_broadcast(group, group.leader() ? Atomic<>(*ticket)++ : 0);
        int own = sycl::inclusive_scan_over_group(group, 1, sycl::plus<>()), before = 0;
        if (item.get_local_id(0) == size - 1) sums[tile] = own;
        sycl::group_barrier(group);
        if (group.leader()) {
            sycl::atomic_fence(Order::release, Scope::device);
            Atomic<>(states[tile]).store(1);
        }
        for (int last = tile - 1; last >= 0 && lanes.get_group_linear_id() == 0; last -= lanes.get_local_linear_range()) {
            int other = last - int(lanes.get_local_linear_id());
            while (!sycl::all_of_group(lanes, other < 0 || Atomic<>(states[other]).load())) {}
            sycl::atomic_fence(Order::acquire, Scope::device);
            before += sycl::reduce_over_group(lanes, other < 0 ? 0 : sums[other], sycl::plus<>());
        }
        out[tile * size + item.get_local_id(0)] = own + sycl::group_broadcast(group, before);
    }).wait();
    REQUIRE(out[tiles * size - 1] == tiles * size);
}

// The two loops begin at one place, which an optimiser may make one header of.
void uneven_work(sycl::queue &queue, int rounds) {
    Shared<int> left(queue, 8 * rounds);
    for (int i = 0; i < 8 * rounds; i++) left[i] = i % 3;
    queue.parallel_for(sycl::nd_range<1>(8, 8), [=, left = left.data](sycl::nd_item<1> item) {
        volatile int *own = left + item.get_local_id(0);
        do {
            while (*own > 0) *own = *own - 1;
            sycl::group_barrier(item.get_group());
        } while ((own += 8) < left + 8 * rounds);
    }).wait();
}

int main(int arguments, char **) {
    bool fixed = is_fixed(arguments);
    sycl::queue queue;
    fixed ? count<Scope::work_group>(queue) : count<Scope::sub_group>(queue);
    fixed ? pass_to_group<Order::acquire>(queue) : pass_to_group<Order::relaxed>(queue);
    fixed ? reverse<Scope::work_group>(queue) : reverse<Scope::sub_group>(queue);
    take_turns(queue, 4, fixed ? 0 : 1);
    local_flag(queue);
    look_back(queue);
    uneven_work(queue, 4);
}
