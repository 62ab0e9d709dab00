// A region that the runtime gives to the host is named. Intel's runtime drops a device that cannot use the host's heap.
#include "openmp_case.h"

#pragma omp requires unified_shared_memory

int main(void) {
    int value = 0;
#pragma omp target map(tofrom: value) // expect: unsupported
    value = 1;
    REQUIRE(value == 1);
}
