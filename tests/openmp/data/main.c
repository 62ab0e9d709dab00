// Correct uses of the data environment, among them those in which the host's copy and the device's differ for a while.
// builds: -g -O0 | -O2
// tiers: speculative
#include <string.h>

#include "openmp_case.h"

enum { COUNT = 4000 };

typedef struct { int count; int *values; char tag; long total; } Series;
#pragma omp declare mapper(deep: Series series) map(series, series.values[0:series.count])

#pragma omp declare target
int gain = 2, *shared_values;
static const int primes[4] = {2, 3, 5, 7};
struct { int calls; const int *table; } state = {0, primes};
#pragma omp end declare target
int linked[8];
#pragma omp declare target link(linked)

static void scale(int *values, int first, int count) {
#pragma omp target teams distribute parallel for map(tofrom: values[first:count])
    for (int i = first; i < first + count; i++) values[i] *= gain;
}

static void updates(void) {
    int *values = counting(COUNT);
#pragma omp target enter data map(to: values[0:COUNT])
    scale(values, 0, COUNT / 2);
    // The other half is still current, and so is the element that doubling leaves alone.
    REQUIRE(values[0] == 0 && values[COUNT / 2] == COUNT / 2 && values[COUNT - 1] == COUNT - 1);
#pragma omp target update from(values[0:COUNT / 2])
    REQUIRE(values[1] == 2);
    // The host changes a part that the next region does not read, and sends it before the one that does.
    values[COUNT - 1] = 7;
    scale(values, 0, COUNT / 2);
#pragma omp target update to(values[COUNT - 1:1])
    scale(values, COUNT / 2, COUNT / 2);
#pragma omp target map(always, from: values[0:COUNT])
    values[0] = 1;
    REQUIRE(values[0] == 1 && values[1] == 4 && values[COUNT - 1] == 14);
    // The host starts again with the values that its copy already holds.
    scale(values, 0, COUNT);
    values[0] = 1;
    for (int i = 1; i < COUNT; i++) values[i] = 4 * i;
    REQUIRE(values[0] == 1 && values[1] == 4);
    // The region overwrites what the host changed before reading it.
#pragma omp target teams distribute parallel for
    for (int i = 0; i < COUNT; i++) {
        values[i] = i;
        values[i] += 1;
    }
#pragma omp target exit data map(from: values[0:COUNT])
    REQUIRE(values[COUNT - 1] == COUNT && !omp_target_is_present(values, omp_get_default_device()));
    scale(values, 1000, 10);
    REQUIRE(values[999] == 1000 && values[1000] == 2002);
    free(values);
}

static void scratch(void) {
    int *input = counting(COUNT), output[COUNT], small[4] = {1, 2, 3, 4};
    // The device works in its copy of the input, and the host checks the result against its own.
#pragma omp target teams distribute parallel for map(to: input[0:COUNT]) map(from: output)
    for (int i = 0; i < COUNT; i++) {
        input[i] += 1;
        output[i] = input[i];
    }
    for (int i = 0; i < COUNT; i++) REQUIRE(output[i] == input[i] + 1);
#pragma omp target map(to: small)
    small[0] = 9;
    memset(small, 0, sizeof small);
    REQUIRE(small[0] == 0);
    // Only the front is written, and only that is read.
#pragma omp target teams distribute parallel for map(from: output)
    for (int i = 0; i < 10; i++) output[i] = i;
    memcpy(input, output, sizeof output);
    REQUIRE(output[9] == 9 && input[9] == 9);
    // The first result is kept, and later rounds are only timed.
#pragma omp target data map(to: input[0:10])
    {
        scale(input, 0, 10);
#pragma omp target update from(input[0:10])
        scale(input, 0, 10);
    }
    REQUIRE(input[1] == 2);
    free(input);
}

static void pointers(void) {
    Series one = {COUNT, counting(COUNT), 'a', 0}, many[3], *rows = many;
#pragma omp target data map(to: one) map(tofrom: one.values[100:50])
    for (int round = 0; round < 2; round++) {
#pragma omp target teams distribute parallel for
        for (int i = 100; i < 150; i++) one.values[i] += one.tag - 'a' + 1;
#pragma omp target
        one.total = round + 1;
        REQUIRE(one.values != NULL && one.tag == 'a');
#pragma omp target update from(one.total)
        REQUIRE(one.total == round + 1);
    }
    REQUIRE(one.values[99] == 99 && one.values[100] == 102);
#pragma omp target map(one.tag, one.total)
    one.total = one.tag;
    REQUIRE(one.total == 'a');
    // The copy starts at an odd address.
    struct { char first, second; double wide; } members = {1, 2, 3};
#pragma omp target map(members.second, members.wide)
    members.wide += members.second;
    REQUIRE(members.wide == 5);

    for (int row = 0; row < 3; row++) many[row] = (Series){10 + row, counting(10 + row), 0, 0};
#pragma omp target teams distribute parallel for map(mapper(deep), tofrom: rows[0:3])
    for (int row = 0; row < 3; row++)
        for (int i = 0; i < rows[row].count; i++) rows[row].total += rows[row].values[i]++;
    REQUIRE(many[2].total == 66 && many[2].values[11] == 12);

    int *table[3] = {many[0].values, many[1].values, many[2].values};
#pragma omp target enter data map(to: table)
    for (int row = 0; row < 3; row++) {
#pragma omp target enter data map(to: table[row][0:10])
    }
#pragma omp target teams distribute parallel for collapse(2)
    for (int row = 0; row < 3; row++)
        for (int i = 0; i < 10; i++) table[row][i] = row;
    for (int row = 0; row < 3; row++) {
#pragma omp target exit data map(from: table[row][0:10])
        REQUIRE(table[row][9] == row);
        free(table[row]);
    }
#pragma omp target exit data map(release: table)
    free(one.values);
}

static void globals(void) {
    shared_values = counting(8);
    linked[3] = 5;
    gain = 10;
#pragma omp target map(always, to: gain) map(tofrom: linked, shared_values[0:8])
    {
        linked[0] = linked[3] * gain + state.table[state.calls++];
        shared_values[7] += primes[3];
    }
    REQUIRE(state.table == primes);
#pragma omp target update from(state.calls)
    REQUIRE(linked[0] == 52 && shared_values[7] == 14 && state.calls == 1);
    free(shared_values);
}

int main(void) {
    updates();
    scratch();
    pointers();
    globals();
    // Programs often leave their data on the device.
    static int kept[100];
#pragma omp target enter data map(to: kept)
    scale(kept, 0, 100);
}
