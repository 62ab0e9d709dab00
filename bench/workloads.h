// The sizes and inputs of the kernels in kernels.cl and hard.cl.
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

enum { RUNS = 8 };

typedef struct {
    const char *name;
    // `n` at scale 1, and the power of `n` that the work grows with.
    size_t size;
    int power;
} Workload;

static const Workload WORKLOADS[] = {
    {"scale_in_place", 65536, 1}, {"convolve", 128, 2},    {"transpose", 256, 2}, {"product", 128, 3},
    {"scan", 16384, 1},           {"sort_step", 32768, 1}, {"gather", 32768, 1},  {"count", 32768, 1},
    {"options", 32768, 1},        {"fractal", 128, 2},
};

static const Workload HARD_WORKLOADS[] = {
    {"stockham", 16384, 1}, {"red_black", 256, 2},       {"mark", 32768, 1}, {"permute", 32768, 1}, {"total", 16384, 1},
    {"dot8", 4096, 1},      {"swap_channels", 32768, 1}, {"median", 128, 2}, {"search", 8192, 1},   {"bodies", 65536, 1},
};

typedef struct {
    int n;
    size_t count, global_size[2], local_size[2];
    float *floats;
    int *indices;
} Inputs;

static double now(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return time.tv_sec * 1e3 + time.tv_nsec / 1e6;
}

// The generator of POSIX's `drand48`, which Windows lacks. It gives 48 bits.
static unsigned long long next_random(void) {
    static unsigned long long state;
    return state = (state * 0x5DEECE66D + 11) % (1ULL << 48);
}

static Inputs make_inputs(Workload workload, double scale) {
    size_t is_flat = workload.power == 1, step = is_flat ? 256 : 64;
    size_t n = lround(workload.size * pow(scale, 1.0 / workload.power) / step) * step, count = is_flat ? n : n * n;
    size_t rows = is_flat ? 1 : workload.power == 3 ? n / 4 : n;
    Inputs inputs = {(int)n, count, {n, rows}, {is_flat ? 256u : 16u, is_flat ? 1u : 16u}};
    inputs.floats = (float *)malloc(count * sizeof(float));
    inputs.indices = (int *)malloc(count * sizeof(int));
    for (size_t i = 0; i < count; i++) {
        inputs.floats[i] = ldexp(next_random(), -48);
        inputs.indices[i] = (next_random() >> 17) % count;
    }
    // `total` counts in it.
    inputs.indices[0] = 0;
    return inputs;
}

// Prints the name, the best time in milliseconds, and a sum of the results, which `floats` now holds.
static void print_and_free(Workload workload, double best, Inputs inputs) {
    double sum = 0;
    for (size_t i = 0; i < inputs.count; i++) sum += inputs.floats[i] * (1 + i % 251);
    printf("%s %.4f %.9g\n", workload.name, best, sum);
    free(inputs.floats);
    free(inputs.indices);
}
