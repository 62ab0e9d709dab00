// What the OpenMP test programs share.
#pragma once

#include <omp.h>
#include <stdio.h>
#include <stdlib.h>

#define REQUIRE(condition) ((condition) ? (void)0 : wrong_result(#condition, __LINE__))

static inline void wrong_result(const char *condition, int line) {
    fprintf(stderr, "wrong result at line %d: %s\n", line, condition);
    exit(4);
}

// One program has both forms, and is given -DFIXED as an argument.
static inline int is_fixed(int argument_count) { return argument_count > 1; }

// 0, 1, 2 and so on, on the heap.
static inline int *counting(int count) {
    int *values = (int *)malloc(count * sizeof *values);
    for (int i = 0; i < count; i++) values[i] = i;
    return values;
}
