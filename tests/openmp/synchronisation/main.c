// The constructs that order the threads of a region.
// builds: -g -O0 | -O2
// tiers: speculative
#include "openmp_case.h"

enum { COUNT = 600, THREADS = 48 };

static void atomics(void) {
    int tickets = 0, seen[COUNT] = {0}, flag = 0, most = 0;
    float weight = 0;
    double product = 1;
    long bits = 0;
    short narrow = 0;
    unsigned char bytes[4] = {0};
#pragma omp target teams distribute parallel for num_teams(4) map(tofrom: tickets, flag, most, weight, product, bits, narrow)
    for (int i = 0; i < COUNT; i++) {
        int ticket, copy;
#pragma omp atomic capture
        ticket = tickets++;
        seen[ticket] = 1;
#pragma omp atomic
        weight += 0.5f;
#pragma omp atomic update
        product *= i % 100 ? 1 : 2;
#pragma omp atomic seq_cst
        bits |= 1L << i % 40;
#pragma omp atomic
        narrow -= 2;
#pragma omp atomic
        bytes[i % 4] += 1;
#pragma omp atomic write
        flag = i + 1;
#pragma omp atomic read
        copy = flag;
#pragma omp atomic compare
        if (most < i) { most = i; }
        if (copy == 0) seen[ticket] = 0;
    }
    for (int i = 0; i < COUNT; i++) REQUIRE(seen[i]);
    REQUIRE(weight == COUNT / 2 && product == 64 && bits == (1L << 40) - 1 && narrow == -2 * COUNT);
    REQUIRE(bytes[3] == COUNT / 4 && flag > 0 && most == COUNT - 1);
}

static void criticals(void) {
    int sum = 0, count = 0;
#pragma omp target parallel for map(tofrom: sum) num_threads(THREADS)
    for (int i = 0; i < 100; i++) {
#pragma omp critical
        sum += i;
    }
#pragma omp target teams distribute parallel for num_teams(1) thread_limit(THREADS) map(tofrom: count)
    for (int i = 0; i < 100; i++) {
        if (i % 3 == 0) {
#pragma omp critical(counter)
            count++;
        }
    }
    REQUIRE(sum == 4950 && count == 34);
}

static void barriers(void) {
    int rotated[3][THREADS], first[COUNT], second[COUNT], parts[3] = {0};
#pragma omp target teams num_teams(3) thread_limit(THREADS) map(from: rotated)
    {
        int ring[THREADS];
#pragma omp parallel num_threads(THREADS)
        {
            int thread = omp_get_thread_num();
            ring[thread] = thread;
#pragma omp barrier
            rotated[omp_get_team_num()][thread] = ring[(thread + 1) % omp_get_num_threads()];
        }
    }
    REQUIRE(rotated[2][0] == 1 && rotated[0][THREADS - 1] == 0);
#pragma omp target map(alloc: first) map(from: second)
    {
        int offset;
#pragma omp parallel
        {
#pragma omp single
            offset = 5;
#pragma omp for
            for (int i = 0; i < COUNT; i++) first[i] = i + offset;
#pragma omp for nowait
            for (int i = 0; i < COUNT; i++) second[i] = first[COUNT - 1 - i];
#pragma omp master
            parts[0] = 1;
#pragma omp sections
            {
#pragma omp section
                parts[1] = 2;
#pragma omp section
                parts[2] = 3;
            }
        }
    }
    REQUIRE(second[0] == COUNT + 4 && parts[0] == 1 && parts[1] == 2 && parts[2] == 3);
}

int main(void) {
    atomics();
    criticals();
    barriers();
}
