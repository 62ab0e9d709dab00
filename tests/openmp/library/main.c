// The C library and OpenMP's own routines, on the device.
// builds: -g -O0 | -O2
#include <assert.h>
#include <complex.h>
#include <math.h>
#include <string.h>

#include "openmp_case.h"

enum { RESULTS = 14 };

#pragma omp declare target
static void compute(double x, double *results) {
    int exponent;
    double whole;
    float f = x;
    results[0] = sin(x) + cos(x) + tan(x);
    results[1] = exp(x) + log(x) + log2(x) + log10(x) + exp2(x);
    results[2] = pow(x, 2.5) + sqrt(x) + cbrt(x) + hypot(x, 2);
    results[3] = sinf(f) + cosf(f) + expf(f) + logf(f) + powf(f, 1.5f) + sqrtf(f);
    results[4] = floor(x) + ceil(x) + round(x) + trunc(x) + fabs(-x) + rint(x);
    results[5] = fmin(x, 1) + fmax(x, 1) + fmod(x, 0.3) + fma(x, x, x) + copysign(x, -1);
    results[6] = atan2(x, 2) + asin(x / 9) + acos(x / 9) + atan(x);
    results[7] = sinh(x) + cosh(x) + tanh(x) + erf(x) + erfc(x) + tgamma(x) + lgamma(x);
    results[8] = frexp(x, &exponent) + modf(x, &whole) + ldexp(x, 3);
    results[9] = exponent + whole + abs((int)-x) + labs((long)-x);
    results[10] = cabs(x + 2 * I) + creal(cexp(x * I)) + cimag((x + I) / (1 - x * I));
    results[11] = !!isnan(x) + !!isinf(x) + !!isfinite(x) + log1p(x) + expm1(x);
    results[12] = tanhf(f) + fabsf(-f) + floorf(f) + fminf(f, 2) + erff(f) + lround(x);
    memcpy(&results[13], &results[0], sizeof *results);
}
#pragma omp end declare target

int main(void) {
    double on_device[4][RESULTS], on_host[RESULTS];
#pragma omp target teams distribute parallel for map(from: on_device)
    for (int i = 0; i < 4; i++) {
        assert(i >= 0);
        memset(on_device[i], 0, sizeof on_device[i]);
        compute(0.7 + i, on_device[i]);
    }
    for (int i = 0; i < 4; i++) {
        compute(0.7 + i, on_host);
        for (int j = 0; j < RESULTS; j++) REQUIRE(fabs(on_device[i][j] - on_host[j]) <= 1e-5 * fabs(on_host[j]));
    }

#pragma omp target teams num_teams(1) thread_limit(4)
#pragma omp parallel
    if (omp_get_thread_num() == 2)
        printf("%s %d of %d, team %d of %d, on device %d (%d), %.2f\n", "thread", omp_get_thread_num(),
               omp_get_num_threads(), omp_get_team_num(), omp_get_num_teams(), omp_get_device_num(),
               omp_is_initial_device(), 0.25);
}
