// One copy of mapped data is used after the other has changed. `-DFIXED` as an argument adds the missing transfers.
// The arrays that the host reads cover whole pages, so no watchpoint is needed.
// builds: -g -O0 | -g -O2
#include "openmp_case.h"

enum { COUNT = 6000, MIDDLE = COUNT / 2 };

#pragma omp declare target
double gain = 1;
#pragma omp end declare target

static void on_host(int updates) {
    static double heat[COUNT];
#pragma omp target data map(tofrom: heat)
    {
#pragma omp target teams distribute parallel for map(tofrom: heat)
        for (int i = 0; i < COUNT; i++) heat[i] += 2;
#pragma omp target update from(heat) if(updates)
        printf("%g\n", heat[MIDDLE]); // expect: mapping
    }
}

static void never_copied_back(int copies) {
    int *squares = counting(COUNT);
#pragma omp target data map(tofrom: squares[0:COUNT]) if(copies)
#pragma omp target teams distribute parallel for map(to: squares[0:COUNT])
    for (int i = 0; i < COUNT; i++) squares[i] *= i;
    printf("%d\n", squares[MIDDLE]); // expect: mapping
    free(squares);
}

static void on_device(int updates) {
    int *cells = counting(COUNT), shifted[COUNT];
#pragma omp target enter data map(to: cells[0:COUNT])
#pragma omp target teams distribute parallel for
    for (int i = 1; i < COUNT; i++) cells[i]++;
    cells[0] = 100;
#pragma omp target update to(cells[0:1]) if(updates)
#pragma omp target teams distribute parallel for map(to: cells[0:COUNT]) map(from: shifted)
    for (int i = 0; i < COUNT; i++)
        shifted[COUNT - 1 - i] = cells[i]; // expect: mapping
#pragma omp target exit data map(delete: cells[0:COUNT])
    printf("%d\n", shifted[COUNT - 1]);
    free(cells);
}

static void behind_a_pointer(int updates) {
    struct { int *values; } table = {counting(COUNT)};
    int found;
#pragma omp target data map(to: table, table.values[0:COUNT])
    {
        table.values[7] = -1;
#pragma omp target update to(table.values[0:COUNT]) if(updates)
#pragma omp target map(from: found)
        found = table.values[7] < 0; // expect: mapping
    }
    free(table.values);
}

static void global(int updates) {
    double result;
    gain = 3;
#pragma omp target update to(gain) if(updates)
#pragma omp target map(from: result)
    result = 2 * gain; // expect: mapping
    printf("%g\n", result);
}

int main(int argument_count, char **arguments) {
    int fixed = is_fixed(argument_count);
    global(fixed);
    on_host(fixed);
    never_copied_back(fixed);
    on_device(fixed);
    behind_a_pointer(fixed);
}
