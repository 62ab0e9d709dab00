// The ways to share out a loop, and the data-sharing clauses.
// builds: -g -O0 | -O2
#include "openmp_case.h"

enum { COUNT = 1000, ROWS = 12, COLUMNS = 21 };
static int out[COUNT];

static void require_multiples(int factor) {
    for (int i = 0; i < COUNT; i++) REQUIRE(out[i] == factor * i);
}

static void directives(void) {
#pragma omp target
    for (int i = 0; i < COUNT; i++) out[i] = i;
    require_multiples(1);
#pragma omp target parallel for
    for (int i = 0; i < COUNT; i++) out[i] = 2 * i;
    require_multiples(2);
#pragma omp target teams distribute
    for (int i = 0; i < COUNT; i++) out[i] = 3 * i;
    require_multiples(3);
#pragma omp target teams distribute parallel for simd
    for (int i = COUNT - 1; i >= 0; i--) out[i] = 4 * i;
    require_multiples(4);
#pragma omp target teams loop
    for (unsigned long i = 0; i < COUNT; i++) out[i] = 5 * i;
    require_multiples(5);
#pragma omp target simd
    for (int i = 0; i < COUNT; i++) out[i] = 6 * i;
    require_multiples(6);
#pragma omp target teams distribute parallel for num_teams(3) thread_limit(7) dist_schedule(static, 10) schedule(static, 3)
    for (int i = 0; i < COUNT; i++) out[i] = 7 * i;
    require_multiples(7);
#pragma omp target parallel for schedule(dynamic) num_threads(5)
    for (int i = 0; i < COUNT; i++) out[i] = 8 * i;
    require_multiples(8);
#pragma omp target teams num_teams(4) thread_limit(16)
#pragma omp parallel
    {
        int threads = omp_get_num_teams() * omp_get_num_threads();
        int first = omp_get_team_num() * omp_get_num_threads() + omp_get_thread_num();
        for (int i = first; i < COUNT; i += threads) out[i] = 9 * i;
    }
    require_multiples(9);
}

static void nests(int rows, int columns) {
    int grid[rows][columns], cube[3][ROWS][COLUMNS], firsts[ROWS];
#pragma omp target teams distribute parallel for collapse(2) map(from: grid[0:rows][0:columns])
    for (int row = 0; row < rows; row++)
        for (int column = 0; column < columns; column++) grid[row][column] = row * column;
#pragma omp target teams distribute parallel for collapse(3) map(from: cube)
    for (int layer = 0; layer < 3; layer++)
        for (int row = 0; row < ROWS; row++)
            for (int column = 0; column < COLUMNS; column++) cube[layer][row][column] = grid[row][column] + layer;
#pragma omp target teams distribute map(from: firsts)
    for (int row = 0; row < rows; row++) {
        int offset = 10 * row, mirrored[COLUMNS];
#pragma omp parallel for
        for (int column = 0; column < COLUMNS; column++) mirrored[COLUMNS - 1 - column] = cube[2][row][column] + offset;
        firsts[row] = mirrored[0];
        offset++;
#pragma omp parallel for
        for (int column = 0; column < COLUMNS; column++) cube[0][row][column] = mirrored[column] - offset;
    }
    for (int row = 0; row < ROWS; row++) {
        REQUIRE(firsts[row] == row * (COLUMNS - 1) + 2 + 10 * row);
        REQUIRE(cube[0][row][COLUMNS - 1] == 1);
    }
}

static void sharing(void) {
    int scratch, last = -1, weights[4] = {1, 2, 3, 4}, large[2000] = {[1999] = 7}, step = 0;
    char small = 3;
    double half = 0.5;
    struct { short low; double high; } bounds = {1, 9};
#pragma omp target teams distribute parallel for private(scratch) firstprivate(weights, bounds) lastprivate(last) map(tofrom: last)
    for (int i = 0; i < COUNT; i++) {
        scratch = weights[1] * small * half;
        out[i] = scratch * i + bounds.low - 1;
        last = i;
    }
    require_multiples(3);
    REQUIRE(last == COUNT - 1);
#pragma omp target firstprivate(large) private(weights)
    {
        weights[0] = large[1999]++;
        out[0] = weights[0] + large[1999];
    }
    REQUIRE(out[0] == 15 && large[1999] == 7 && weights[0] == 1);
#pragma omp target simd linear(step: 2)
    for (int i = 0; i < COUNT; i++) {
        out[i] = step;
        step += 2;
    }
    require_multiples(2);
}

static void empty(int count) {
    int *nothing = NULL;
#pragma omp target teams distribute parallel for map(tofrom: nothing[0:count])
    for (int i = 0; i < count; i++) nothing[i] = 1;
}

int main(void) {
    directives();
    nests(ROWS, COLUMNS);
    sharing();
    empty(0);
}
