// Undefined values, and correct code that makes and discards them. FIXED repairs the mistakes.
// builds: -g -O0 | -g -O2
// clsan: --checks all,floats
// mention: the count is 32
// mention: 70000 * 65536
#include "sycl_case.hpp"

#include <algorithm>

const sycl::nd_range<1> one_sub_group(32, 32);

void masks(sycl::queue &queue, unsigned count) {
    Shared<unsigned> masks(queue, count);
    queue.parallel_for(count, [out = masks.data](sycl::id<1> i) {
        out[i] = (1u << unsigned(i[0])) - 1; // expect: undefined-arithmetic
    }).wait();
}

void areas(sycl::queue &queue, int width, int height) {
    Shared<int> large(queue, 1);
    queue.single_task([=, out = large.data] {
        int area = width * height; // expect: undefined-arithmetic
        if (area > 1000) *out = 1;
    }).wait();
}

void differences(sycl::queue &queue, size_t count) {
    Shared<int> steps(queue, 32);
    queue.parallel_for(one_sub_group, [=, out = steps.data](sycl::nd_item<1> item) {
        size_t id = item.get_local_id(0);
        int own = id * id;
        int next = sycl::shift_group_left(item.get_sub_group(), own, 1); // expect: undefined-arithmetic
        if (id < count) out[id] = next - own;
    }).wait();
}

void shares(sycl::queue &queue, float total) {
    Shared<float> shares(queue, 4);
    queue.parallel_for(4, [=, out = shares.data](sycl::id<1> i) {
        out[i] = float(i[0]) / total; // expect: float-exception
    }).wait();
}

struct Candidate {
    int value;
    unsigned where;
};

void discarded(sycl::queue &queue) {
    Shared<unsigned> results(queue, 128);
    for (unsigned i = 0; i < 32; i++) results[i] = (i * 7 + 5) % 32;
    queue.parallel_for(one_sub_group, [out = results.data](sycl::nd_item<1> item) {
        auto lanes = item.get_sub_group();
        unsigned id = item.get_local_id(0), value = out[id], bits = value + 1;
        // An optimiser computes the shift whatever its count, and makes a funnel shift of the rotation.
        out[32 + id] = bits < 32 ? (1u << bits) - 1 : ~0u;
        out[64 + id] = (0x80000001u + id) << (value & 31) | (0x80000001u + id) >> (-value & 31);

        unsigned most = value, least = value, running = value;
        Candidate best{int(value), id};
        for (unsigned distance = 16; distance > 0; distance /= 2) {
            most = std::max(most, sycl::shift_group_left(lanes, most, distance));
            least = sycl::minimum<unsigned>()(least, sycl::shift_group_left(lanes, least, distance));
            Candidate other = sycl::shift_group_left(lanes, best, distance);
            if (other.value < best.value || (other.value == best.value && other.where < best.where)) best = other;
        }
        for (unsigned distance = 1; distance < 32; distance *= 2) {
            unsigned below = sycl::shift_group_right(lanes, running, distance);
            if (id >= distance) running += below;
        }
        if (id == 0) out[96] = most, out[97] = least, out[98] = best.where;
        if (id == 31) out[99] = running;
    }).wait();
    REQUIRE(results[96] == 31 && results[97] == 0 && results[98] == 13 && results[99] == 496);
}

int main(int count, char **) {
    bool fixed = is_fixed(count);
    sycl::queue queue;
    masks(queue, fixed ? 32 : 33);
    areas(queue, fixed ? 7000 : 70000, 65536);
    differences(queue, fixed ? 31 : 32);
    shares(queue, fixed ? 6 : 0);
    discarded(queue);
}
