// Memory that the program manages itself.
// builds: -g -O0 | -O2
#include "openmp_case.h"

enum { COUNT = 3000, BYTES = COUNT * sizeof(int) };

static void add(int *on_device, int amount) {
#pragma omp target teams distribute parallel for is_device_ptr(on_device)
    for (int i = 0; i < COUNT; i++) on_device[i] += amount;
}

int main(void) {
    int device = omp_get_default_device(), host = omp_get_initial_device(), *values = counting(COUNT);
    REQUIRE(omp_get_num_devices() == 1);

    int *block = omp_target_alloc(2 * BYTES, device);
    REQUIRE(omp_target_memcpy(block, values, BYTES, BYTES, 0, device, host) == 0);
    add(block + COUNT, 1);
    omp_target_memcpy(block, block, BYTES, 0, BYTES, device, device);
    omp_target_memcpy(values, block, BYTES, 0, 0, host, device);
    REQUIRE(values[5] == 6);

    // The block is larger than the array that is associated with it.
    omp_target_associate_ptr(values, block, BYTES, 0, device);
#pragma omp target map(tofrom: values[0:10])
    values[0] = values[COUNT - 1];
#pragma omp target update from(values[0:1])
    REQUIRE(values[0] == COUNT);
    omp_target_disassociate_ptr(values, device);

    size_t volume[2] = {2, 3}, origin[2] = {1, 1}, zero[2] = {0, 0}, shape[2] = {30, 100};
    int tile[2][3];
    omp_target_memcpy_rect(tile, block, sizeof(int), 2, volume, zero, origin, volume, shape, host, device);
    REQUIRE(tile[1][2] == 204);

#pragma omp target data map(tofrom: values[0:COUNT])
    {
#pragma omp target data use_device_ptr(values)
        add(values, 10);
#pragma omp target update from(values[0:COUNT])
        REQUIRE(values[5] == 16);
        // The host's values reach the device without a `target update`.
        values[5] = 100;
        int *mapped = omp_get_mapped_ptr(values, device);
        omp_target_memcpy(mapped, values, BYTES, 0, 0, device, host);
        add(mapped, 1);
        omp_target_memcpy(values, mapped, BYTES, 0, 0, host, device);
        REQUIRE(values[5] == 101);
        omp_target_memcpy(mapped, block, BYTES, 0, 0, device, device);
        add(mapped, 1);
    }
    REQUIRE(values[5] == 7);
    omp_target_free(block, device);

    int *shared = omp_target_alloc_shared(BYTES, device), *pinned = omp_target_alloc_host(BYTES, device);
    int *local = omp_target_alloc_device(BYTES, device), *managed = omp_alloc(BYTES, omp_target_shared_mem_alloc);
    for (int i = 0; i < COUNT; i++) shared[i] = pinned[i] = i;
#pragma omp target teams distribute parallel for is_device_ptr(local)
    for (int i = 0; i < COUNT; i++) local[i] = shared[i] + pinned[i];
#pragma omp target teams distribute parallel for is_device_ptr(local) map(tofrom: shared[0:10])
    for (int i = 0; i < COUNT; i++) managed[i] = shared[i] = pinned[i] = local[i];
    REQUIRE(shared[COUNT - 1] == 2 * (COUNT - 1) && pinned[7] == 14 && managed[8] == 16);
    omp_target_free(shared, device);
    omp_target_free(pinned, device);
    omp_target_free(local, device);
    omp_free(managed, omp_target_shared_mem_alloc);
    free(values);
}
