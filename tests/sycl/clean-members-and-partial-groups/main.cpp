// Correct: the ways back from a member to its struct, and barriers on a part of a sub-group.
// builds: -g -O0 | -O2
#include "sycl_case.hpp"

#include <cstddef>

namespace groups = sycl::ext::oneapi::experimental;

struct Entry {
    int key[2];
    int value;
};

struct Word {
    int length;
    char text[12];
};

struct Tagged {
    int tags[2];
};

struct Weighed {
    int weights[3];
};

struct Parcel : Tagged, Weighed {
    int price;
};

int value_of(const int *key) { return reinterpret_cast<const Entry *>(key)->value; }

template <typename Owner> const Owner *owner_of(const void *member, size_t offset) {
    return reinterpret_cast<const Owner *>(static_cast<const char *>(member) - offset);
}

int price_of(const int *weights) { return static_cast<const Parcel *>(reinterpret_cast<const Weighed *>(weights))->price; }

void members(sycl::queue &queue) {
    Shared<Entry> entries(queue, 2);
    Shared<Word> words(queue, 2);
    Shared<Parcel> parcels(queue, 2);
    Shared<int> out(queue, 6);
    entries[1].value = 1;
    words[1].length = 2;
    parcels[1].price = 3;
    queue.single_task([entry = &entries[1], word = &words[1], parcel = &parcels[1], out = out.data] {
        out[0] = value_of(entry->key);
        out[1] = owner_of<Word>(word->text, offsetof(Word, text))->length;
        out[2] = price_of(parcel->weights);
        Entry copy = *reinterpret_cast<Entry *>(entry->key);
        out[3] = copy.value;
        Word own{5, "five"};
        out[4] = owner_of<Word>(own.text, offsetof(Word, text))->length;
        out[5] = reinterpret_cast<Word *>(reinterpret_cast<uintptr_t>(word->text) - offsetof(Word, text))->length;
    }).wait();
    REQUIRE(out[0] == 1 && out[1] == 2 && out[2] == 3 && out[3] == 1 && out[4] == 5 && out[5] == 2);
}

void partial_groups(sycl::queue &queue) {
    Shared<int> out(queue, 64);
    queue.submit([&](sycl::handler &handler) {
        sycl::local_accessor<int> tile(64, handler);
        handler.parallel_for(sycl::nd_range<1>(64, 64), [=, out = out.data](sycl::nd_item<1> item) {
            int me = item.get_local_id(0);
            auto half = groups::get_ballot_group(item.get_sub_group(), me % 2 == 0);
            if (me % 2 == 0) {
                tile[me] = me;
                sycl::group_barrier(half);
                out[me] = tile[me ^ 2];
            } else {
                tile[me] = me;
                int count = sycl::reduce_over_group(half, 1, sycl::plus<int>());
                out[me] = tile[me ^ 2] * (count > 1);
            }
        });
    }).wait();
    for (int i = 0; i < 64; i++) REQUIRE(out[i] == (i ^ 2));
}

int main() {
    sycl::queue queue;
    members(queue);
    partial_groups(queue);
}
