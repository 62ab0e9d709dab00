// Regions that run beside the host: with `nowait`, and from several threads.
// builds: -g -O0 | -O2
#include "openmp_case.h"

enum { COUNT = 4096, PARTS = 4, PART = COUNT / PARTS };

static void dependences(void) {
    int *a = counting(COUNT), *b = counting(COUNT);
    long sum = 0;
#pragma omp target enter data map(to: a[0:COUNT]) map(alloc: b[0:COUNT]) nowait depend(out: a[0])
#pragma omp target teams distribute parallel for nowait depend(in: a[0]) depend(out: b[0])
    for (int i = 0; i < COUNT; i++) b[i] = 2 * a[i];
#pragma omp target teams distribute parallel for reduction(+: sum) nowait depend(in: b[0])
    for (int i = 0; i < COUNT; i++) sum += b[i];
#pragma omp target update from(b[0:COUNT]) nowait depend(inout: b[0])
#pragma omp taskwait
    REQUIRE(b[9] == 18 && sum == COUNT * (COUNT - 1));

    // The host uses the last result, and prepares the next input, while the device works on this one.
    for (int round = 0; round < 3; round++) {
#pragma omp target update to(a[0:COUNT])
#pragma omp target teams distribute parallel for nowait
        for (int i = 0; i < COUNT; i++) b[i] = a[i] + 2 * i + 1;
        for (int i = 0; i < COUNT; i++) a[i] = b[i];
#pragma omp taskwait
        REQUIRE(b[1] == a[1]);
#pragma omp target update from(b[0:COUNT])
    }
#pragma omp target exit data map(delete: a[0:COUNT], b[0:COUNT]) nowait
#pragma omp taskwait
    free(a);
    free(b);
}

static void threads(void) {
    int *values = counting(COUNT), *offsets = counting(PARTS);
#pragma omp parallel for num_threads(PARTS)
    for (int part = 0; part < PARTS; part++)
#pragma omp target teams distribute parallel for map(tofrom: values[part * PART:PART]) map(to: offsets[0:PARTS])
        for (int i = part * PART; i < (part + 1) * PART; i++) values[i] += offsets[part];
    REQUIRE(values[COUNT - 1] == COUNT + PARTS - 2);

#pragma omp target data map(alloc: values[0:COUNT])
#pragma omp parallel for num_threads(PARTS)
    for (int part = 0; part < PARTS; part++) {
        for (int i = 0; i < PART; i++) values[part * PART + i] = part;
#pragma omp target update to(values[part * PART:PART])
#pragma omp target teams distribute parallel for
        for (int i = 0; i < PART; i++) values[part * PART + i] += i;
#pragma omp target update from(values[part * PART:PART])
        for (int i = 0; i < PART; i++) REQUIRE(values[part * PART + i] == part + i);
    }
    free(values);
    free(offsets);
}

int main(void) {
    dependences();
    threads();
}
