// Mistakes inside regions. The correct programs beside this one have the right forms.
#include "openmp_case.h"

enum { COUNT = 512, THREADS = 16 };

static void missing_reduction(void) {
    int sum = 0;
#pragma omp target teams distribute parallel for map(tofrom: sum)
    for (int i = 0; i < COUNT; i++)
        sum += i; // expect: data-race
}

static void missing_atomic(void) {
    int bins[8] = {0};
#pragma omp target teams distribute parallel for
    for (int i = 0; i < COUNT; i++)
        bins[i % 8]++; // expect: data-race
}

static void missing_private(void) {
    int squares[COUNT];
#pragma omp target map(from: squares)
    {
        int square;
#pragma omp parallel for
        for (int i = 0; i < COUNT; i++) {
            square = i * i; // expect: data-race
            squares[i] = square;
        }
    }
}

static void dependent_iterations(void) {
    int sums[COUNT] = {1};
#pragma omp target teams distribute parallel for
    for (int i = 1; i < COUNT; i++)
        sums[i] = sums[i - 1] + i; // expect: data-race
}

static void missing_barrier(void) {
    int rotated[THREADS];
#pragma omp target teams num_teams(1) thread_limit(THREADS) map(from: rotated)
    {
        int ring[THREADS] = {0};
#pragma omp parallel
        {
            int thread = omp_get_thread_num();
            ring[thread] = thread;
            rotated[thread] = ring[(thread + 1) % THREADS]; // expect: data-race
        }
    }
}

static void two_locks(void) {
    int count = 0;
#pragma omp target parallel for map(tofrom: count) num_threads(THREADS)
    for (int i = 0; i < THREADS; i++) {
        if (i % 2) {
#pragma omp critical(odd)
            count += 1; // expect: data-race
        } else {
#pragma omp critical(even)
            count += 2;
        }
    }
}

static void dropped_load(void) {
    int values[THREADS] = {0}, sum = 0;
#pragma omp target teams distribute parallel for reduction(+: sum)
    for (int i = 0; i <= THREADS; i++) {
        int value = values[i]; // expect: out-of-bounds
        if (i < THREADS) sum += value;
    }
}

int main(void) {
    missing_reduction();
    missing_atomic();
    missing_private();
    dependent_iterations();
    missing_barrier();
    two_locks();
    dropped_load();
}
