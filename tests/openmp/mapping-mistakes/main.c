// Clauses that leave out data which a region needs. `-DFIXED` as an argument repairs them.
// builds: -g -O0 | -g -O2
#include "openmp_case.h"

enum { COUNT = 1000 };
typedef struct { int count; int *values; } Series;

static void short_section(int length) {
    int *samples = counting(COUNT), doubled[COUNT];
#pragma omp target teams distribute parallel for map(to: samples[0:length]) map(from: doubled)
    for (int i = 0; i < COUNT; i++)
        doubled[i] = 2 * samples[i]; // expect: out-of-bounds
    free(samples);
}

static void late_section(int first) {
    int *samples = counting(COUNT), slopes[COUNT];
#pragma omp target data map(to: samples[first:COUNT - first])
#pragma omp target teams distribute parallel for map(from: slopes[500:500])
    for (int i = 500; i < COUNT; i++)
        slopes[i] = samples[i] - samples[i - 1]; // expect: out-of-bounds
    free(samples);
}

static void long_section(int length) {
    int *samples = counting(COUNT);
#pragma omp target map(to: samples[0:length]) // expect: host-overflow
    samples[0]++;
    free(samples);
}

static void unmapped_pointer(int is_mapped) {
    int *samples = counting(COUNT);
#pragma omp target data map(samples[0:COUNT]) if(is_mapped)
#pragma omp target teams distribute parallel for
    for (int i = 0; i < COUNT; i++)
        samples[i] = 1; // expect: null-dereference
    free(samples);
}

static void shallow_struct(int is_deep) {
    Series series = {COUNT, counting(COUNT)};
#pragma omp target data map(to: series)
#pragma omp target data map(series.values[0:COUNT]) if(is_deep)
#pragma omp target teams distribute parallel for
    for (int i = 0; i < COUNT; i++)
        series.values[i] = series.count; // expect: host-pointer
    free(series.values);
}

static void missing_to(int copies) {
    int *totals = counting(COUNT);
#pragma omp target data map(from: totals[0:COUNT])
    {
#pragma omp target update to(totals[0:COUNT]) if(copies)
#pragma omp target teams distribute parallel for map(tofrom: totals[0:COUNT])
        for (int i = 0; i < COUNT; i++)
            totals[i] = 3 * totals[i]; // expect: uninitialized
    }
    free(totals);
}

static void unwritten_edge(int first) {
    enum { LONG = 5000 };
    int *smooth = counting(LONG);
#pragma omp target teams distribute parallel for map(from: smooth[first:LONG - first])
    for (int i = LONG / 2; i < LONG; i++) smooth[i] = 1;
    printf("%d\n", smooth[LONG / 2 - 1]); // expect: uninitialized
    free(smooth);
}

static void leak(int frees) {
    int *block = omp_target_alloc(64, omp_get_default_device()); // expect: leak
    if (frees) omp_target_free(block, omp_get_default_device());
}

int main(int argument_count, char **arguments) {
    int fixed = is_fixed(argument_count);
    short_section(fixed ? COUNT : COUNT - 1);
    late_section(fixed ? 499 : 500);
    long_section(fixed ? COUNT : 4 * COUNT);
    unmapped_pointer(fixed);
    shallow_struct(fixed);
    missing_to(fixed);
    unwritten_edge(fixed ? 2500 : 0);
    leak(fixed);
}
