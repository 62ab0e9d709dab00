// Reductions, whose code the compiler writes: at each level, with each operator, and on arrays and structs.
// builds: -g -O0 | -O2
#include <complex.h>

#include "openmp_case.h"

enum { COUNT = 5000, BINS = 8, ROWS = 9, SUM = COUNT * (COUNT - 1) / 2 };

typedef struct { int value, index; } Peak;
#pragma omp declare reduction(highest: Peak: omp_out = omp_in.value > omp_out.value ? omp_in : omp_out) \
    initializer(omp_priv = {-1, -1})

static void operators(const int *values) {
    long sum = 5;
    double half = 0, product = 1;
    float least = 9, most = -1;
    unsigned all = ~0u, any = 0, parity = 0;
    char every = 1;
    short some = 0;
#pragma omp target teams distribute parallel for reduction(+: sum)
    for (int i = 0; i < COUNT; i++) sum += values[i];
    REQUIRE(sum == SUM + 5);
#pragma omp target teams distribute parallel for reduction(+: half) reduction(*: product) reduction(min: least) reduction(max: most)
    for (int i = 0; i < COUNT; i++) {
        half += values[i] / 2.0;
        product *= values[i] % 1000 ? 1 : 2;
        if (values[i] < least) least = values[i];
        if (values[i] > most) most = values[i];
    }
    REQUIRE(half == SUM / 2.0 && product == 32 && least == 0 && most == COUNT - 1);
#pragma omp target teams distribute parallel for num_teams(5) thread_limit(24) \
    reduction(&: all) reduction(|: any) reduction(^: parity) reduction(&&: every) reduction(||: some)
    for (int i = 0; i < COUNT; i++) {
        all &= values[i] | 64;
        any |= values[i];
        parity ^= values[i];
        every = every && values[i] >= 0;
        some = some || values[i] == 77;
    }
    REQUIRE(all == 64 && any == 8191 && parity == 0 && every && some);
}

static void levels(const int *values) {
    int sums[5] = {0}, of_rows[ROWS], a = 0, b = 0, c = 0, d = 0, e = 0;
#pragma omp target parallel for reduction(+: a)
    for (int i = 0; i < COUNT; i++) a += values[i];
#pragma omp target teams distribute reduction(+: b)
    for (int i = 0; i < 100; i++) b += values[i];
#pragma omp target teams loop reduction(+: c)
    for (int i = 0; i < COUNT; i++) c += values[i];
#pragma omp target teams distribute parallel for simd collapse(2) reduction(+: d)
    for (int i = 0; i < 50; i++)
        for (int j = 0; j < 100; j++) d += values[i * 100 + j];
#pragma omp target teams distribute reduction(+: e) map(from: of_rows)
    for (int row = 0; row < ROWS; row++) {
        int of_row = 0;
#pragma omp parallel for reduction(+: of_row)
        for (int i = 0; i < 100; i++) of_row += row * values[i];
        of_rows[row] = of_row;
        e += of_row;
    }
    REQUIRE(a == SUM && b == 4950 && c == SUM && d == SUM && e == 36 * 4950 && of_rows[2] == 9900);
#pragma omp target teams num_teams(5) map(tofrom: sums)
    {
        int threads = 0;
#pragma omp parallel num_threads(6) reduction(+: threads)
        threads++;
        sums[omp_get_team_num()] = threads;
    }
    REQUIRE(sums[0] > 0 && sums[4] == sums[0]);
}

static void aggregates(const int *values) {
    int histogram[BINS] = {0}, *section = calloc(BINS, sizeof *section);
    Peak peak = {-1, -1};
    double complex turn = 0;
#pragma omp target teams distribute parallel for reduction(+: histogram) num_teams(3) thread_limit(32)
    for (int i = 0; i < COUNT; i++) histogram[values[i] % BINS]++;
#pragma omp target teams distribute parallel for reduction(+: section[2:4]) map(tofrom: section[2:4])
    for (int i = 0; i < COUNT; i++) section[2 + values[i] % 4]++;
    REQUIRE(histogram[7] == COUNT / BINS && section[1] == 0 && section[2] == COUNT / 4 && section[5] == COUNT / 4);
#pragma omp target teams distribute parallel for reduction(highest: peak) num_teams(3) thread_limit(32)
    for (int i = 0; i < COUNT; i++)
        if (values[i] > peak.value) peak = (Peak){values[i], i};
    REQUIRE(peak.index == COUNT - 1);
#pragma omp target teams distribute parallel for reduction(+: turn)
    for (int i = 0; i < COUNT; i++) turn += values[i] * I + 1;
    REQUIRE(creal(turn) == COUNT && cimag(turn) == SUM);
    free(section);
}

// The variable stays on the device, and is reset there or by an update.
static void resident(const int *values) {
    int sum = 0;
#pragma omp target data map(tofrom: sum)
    for (int round = 0; round < 3; round++) {
        sum = 0;
#pragma omp target update to(sum)
#pragma omp target teams distribute parallel for reduction(+: sum)
        for (int i = 0; i < COUNT; i++) sum += values[i];
#pragma omp target update from(sum)
        REQUIRE(sum == SUM);
    }
}

int main(void) {
    int *values = counting(COUNT);
#pragma omp target data map(to: values[0:COUNT])
    {
        operators(values);
        levels(values);
        aggregates(values);
        resident(values);
    }
    free(values);
}
