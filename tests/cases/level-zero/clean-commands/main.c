// Each kind of command and of module, against results worked out on the host.
// cc: -lze_loader
#include "level_zero/case_ze.h"

#include <dlfcn.h>

static ze_command_list_handle_t list;
static int *values;

static void properties(void) {
    ze_device_properties_t general = {ZE_STRUCTURE_TYPE_DEVICE_PROPERTIES_1_2};
    OK(zeDeviceGetProperties(device, &general));
    REQUIRE(general.type == ZE_DEVICE_TYPE_GPU && general.timerResolution == 1000000000 && strstr(general.name, "clsan"));
    ze_device_compute_properties_t compute = {ZE_STRUCTURE_TYPE_DEVICE_COMPUTE_PROPERTIES};
    OK(zeDeviceGetComputeProperties(device, &compute));
    REQUIRE(compute.maxTotalGroupSize == 1024 && compute.subGroupSizes[compute.numSubGroupSizes - 1] == 32);
    ze_float_atomic_ext_properties_t atomics = {ZE_STRUCTURE_TYPE_FLOAT_ATOMIC_EXT_PROPERTIES};
    ze_base_properties_t unknown = {0x7000, &atomics};
    ze_device_module_properties_t modules = {ZE_STRUCTURE_TYPE_DEVICE_MODULE_PROPERTIES, &unknown};
    OK(zeDeviceGetModuleProperties(device, &modules));
    REQUIRE(modules.flags & ZE_DEVICE_MODULE_FLAG_FP64 && atomics.fp32Flags && modules.pNext == &unknown);
    ze_device_image_properties_t images = {0};
    OK(zeDeviceGetImageProperties(device, &images));
    REQUIRE(images.maxImageDims2D == 16384 && images.maxWriteImageArgs == 64);

    uint32_t count = 0;
    OK(zeDeviceGetMemoryProperties(device, &count, NULL));
    ze_device_memory_properties_t memories[3] = {0};
    count += 2;
    OK(zeDeviceGetMemoryProperties(device, &count, memories));
    REQUIRE(count == 1 && memories[0].totalSize >= general.maxMemAllocSize && memories[1].totalSize == 0);
}

static void allocations(void) {
    char *block, *start;
    size_t size;
    OK(zeMemAllocDevice(context, &on_device, 100, 1 << 21, device, (void **)&block));
    REQUIRE((uintptr_t)block % (1 << 21) == 0);
    ze_memory_allocation_properties_t kind = {ZE_STRUCTURE_TYPE_MEMORY_ALLOCATION_PROPERTIES};
    ze_device_handle_t owner;
    OK(zeMemGetAllocProperties(context, block + 99, &kind, &owner));
    OK(zeMemGetAddressRange(context, block + 99, (void **)&start, &size));
    REQUIRE(kind.type == ZE_MEMORY_TYPE_DEVICE && owner == device && start == block && size == 100);
    OK(zeMemGetAllocProperties(context, &size, &kind, NULL));
    REQUIRE(kind.type == ZE_MEMORY_TYPE_UNKNOWN);

    // A free that blocks may follow a command at once.
    ze_command_list_handle_t immediate = new_immediate_list(0, 0);
    OK(zeCommandListAppendMemoryFill(immediate, block, "ab", 2, 99, NULL, 0, NULL));
    ze_memory_free_ext_desc_t blocking = {ZE_STRUCTURE_TYPE_MEMORY_FREE_EXT_DESC, .freePolicy = 1};
    OK(zeMemFreeExt(context, &blocking, block));
    OK(zeCommandListDestroy(immediate));
}

static void regions(void) {
    char cube[3][4][8], part[2][2][4] = {0};
    for (size_t i = 0; i < sizeof cube; i++) ((char *)cube)[i] = i;
    ze_copy_region_t from = {2, 1, 1, 3, 2, 2}, to = {1, 0, 0, 3, 2, 2};
    OK(zeCommandListAppendMemoryCopyRegion(list, part, &to, 4, 8, cube, &from, 8, 32, NULL, 0, NULL));
    OK(zeCommandListAppendMemoryPrefetch(list, values, BYTES));
    OK(zeCommandListAppendMemAdvise(list, device, values, BYTES, ZE_MEMORY_ADVICE_BIAS_CACHED));
    run(list);
    REQUIRE(part[0][0][0] == 0 && part[0][0][1] == cube[1][1][2] && part[1][1][3] == cube[2][2][4]);
    from.depth = to.depth = 0;
    OK(zeCommandListAppendMemoryCopyRegion(list, part, &to, 4, 999, cube, &from, 8, 999, NULL, 0, NULL));
    run(list);
    REQUIRE(part[0][1][1] == cube[0][2][2] && part[1][1][3] == cube[2][2][4]);
}

static void images(void) {
    uint8_t pixels[2][4][4], result[2][4][4], padded[2][32] = {0};
    for (size_t i = 0; i < sizeof pixels; i++) ((uint8_t *)pixels)[i] = 5 * i;
    ze_image_desc_t blue_first = image_desc(4, 2);
    blue_first.format.x = ZE_IMAGE_FORMAT_SWIZZLE_B;
    blue_first.format.z = ZE_IMAGE_FORMAT_SWIZZLE_R;
    ze_image_handle_t from = new_image(blue_first), to = new_image(image_desc(4, 2)), copy = new_image(image_desc(4, 2));
    ze_sampler_handle_t sampler;
    ze_sampler_desc_t clamp = {ZE_STRUCTURE_TYPE_SAMPLER_DESC, .addressMode = ZE_SAMPLER_ADDRESS_MODE_CLAMP};
    OK(zeSamplerCreate(context, device, &clamp, &sampler));
    ze_kernel_handle_t shift = new_kernel(module, "shift", 4);
    OK(zeKernelSetArgumentValue(shift, 0, sizeof from, &from));
    OK(zeKernelSetArgumentValue(shift, 1, sizeof to, &to));
    OK(zeKernelSetArgumentValue(shift, 2, sizeof sampler, &sampler));

    ze_command_list_handle_t ordered = new_list(LIST_IN_ORDER);
    OK(zeCommandListAppendImageCopyFromMemory(ordered, from, pixels, NULL, NULL, 0, NULL));
    OK(zeCommandListAppendLaunchKernel(ordered, shift, &(ze_group_count_t){1, 2, 1}, NULL, 0, NULL));
    OK(zeCommandListAppendImageCopy(ordered, copy, to, NULL, 0, NULL));
    OK(zeCommandListAppendImageCopyToMemory(ordered, result, copy, NULL, NULL, 0, NULL));
    OK(zeCommandListAppendImageCopyToMemoryExt(ordered, padded, from, &(ze_image_region_t){1, 0, 0, 2, 2, 0}, 32, 0, NULL, 0, NULL));
    run(ordered);
    REQUIRE(result[1][0][0] == pixels[1][1][2] && result[1][0][1] == pixels[1][1][1] && result[0][3][3] == pixels[0][3][3]);
    REQUIRE(padded[1][4] == pixels[1][2][0] && padded[0][8] == 0);
    OK(zeCommandListDestroy(ordered));
    OK(zeKernelDestroy(shift));
    OK(zeSamplerDestroy(sampler));
    OK(zeImageDestroy(from));
    OK(zeImageDestroy(to));
    OK(zeImageDestroy(copy));
}

static void timestamps(void) {
    ze_event_handle_t done = new_event();
    ze_kernel_timestamp_result_t asked, *written = (void *)new_shared();
    uint64_t *later = (uint64_t *)(written + 1);
    REQUIRE(zeEventQueryKernelTimestamp(done, &asked) == ZE_RESULT_NOT_READY);
    OK(zeCommandListAppendLaunchKernel(list, with(store, values, 1), &all_groups, done, 0, NULL));
    OK(zeCommandListAppendQueryKernelTimestamps(list, 1, &done, written, NULL, NULL, 1, &done));
    OK(zeCommandListAppendWriteGlobalTimestamp(list, later, NULL, 1, &done));
    run(list);
    OK(zeEventQueryKernelTimestamp(done, &asked));
    REQUIRE(asked.global.kernelStart < asked.global.kernelEnd && asked.global.kernelEnd <= *later);
    REQUIRE(!memcmp(&asked, written, sizeof asked));
    OK(zeEventDestroy(done));
    OK(zeMemFree(context, written));
}

// A kernel chooses the group counts, and the number of launches.
static void indirect_launches(void) {
    int *counts = new_shared();
    ze_kernel_handle_t both[] = {add, store};
    memset(values, 0, BYTES);
    OK(zeCommandListAppendLaunchKernel(list, with(store, counts, 1), &all_groups, NULL, 0, NULL));
    OK(zeCommandListAppendBarrier(list, NULL, 0, NULL));
    OK(zeCommandListAppendLaunchKernelIndirect(list, with(add, values, 3), (void *)counts, NULL, 0, NULL));
    OK(zeCommandListAppendBarrier(list, NULL, 0, NULL));
    OK(zeCommandListAppendLaunchMultipleKernelsIndirect(list, 2, both, (void *)counts, (void *)counts, NULL, 0, NULL));
    run(list);
    REQUIRE(values[GROUP - 1] == 6 && values[GROUP] == 0);
    OK(zeMemFree(context, counts));
}

// Debian's loader lacks this function of version 1.14, so it is taken from the driver's table.
static void launch_with_arguments(void) {
    typedef ze_result_t Launch(void *, void *, ze_group_count_t, ze_group_count_t, void **, void *, void *, uint32_t, void *);
    void *table[64];
    ze_result_t (*fill)(uint32_t, void **) = dlsym(RTLD_DEFAULT, "zeGetCommandListProcAddrTable");
    OK(fill(ZE_MAKE_VERSION(1, 14), table));
    int *sum = new_shared();
    size_t scratch = GROUP * sizeof(int);
    ze_kernel_handle_t total = new_kernel(module, "total", 0);
    for (int i = 0; i < COUNT; i++) values[i] = i;
    void *arguments[] = {&values, &sum, &scratch};
    OK(((Launch *)table[37])(list, total, all_groups, (ze_group_count_t){GROUP, 1, 1}, arguments, NULL, NULL, 0, NULL));
    run(list);
    REQUIRE(*sum == COUNT * (COUNT - 1) / 2);
    OK(zeKernelDestroy(total));
    OK(zeMemFree(context, sum));
}

static void constants_and_binaries(void) {
    uint32_t ids[] = {7, 99};
    int chosen = 40, new_bias = 2;
    ze_module_desc_t desc = read_module(shared_kernels);
    desc.pConstants = &(ze_module_constants_t){2, ids, (const void *[]){&chosen, &chosen}};
    ze_module_handle_t first = new_module(desc);
    size_t size = 0;
    OK(zeModuleGetNativeBinary(first, &size, NULL));
    uint8_t *binary = malloc(size);
    OK(zeModuleGetNativeBinary(first, &size, binary));
    ze_module_handle_t second = new_module((ze_module_desc_t){.format = ZE_MODULE_FORMAT_NATIVE, size, binary});

    ze_kernel_handle_t kernel = new_kernel(second, "constants", 0);
    ze_kernel_properties_t facts = {ZE_STRUCTURE_TYPE_KERNEL_PROPERTIES};
    OK(zeKernelGetProperties(kernel, &facts));
    REQUIRE(facts.numKernelArgs == 1 && facts.requiredGroupSizeX == 2);
    void *bias;
    OK(zeModuleGetGlobalPointer(second, "bias", &size, &bias));
    OK(zeCommandListAppendMemoryCopy(list, bias, &new_bias, size, NULL, 0, NULL));
    OK(zeCommandListAppendBarrier(list, NULL, 0, NULL));
    OK(zeKernelSetArgumentValue(kernel, 0, sizeof values, &values));
    OK(zeKernelSetGlobalOffsetExp(kernel, 10, 0, 0));
    OK(zeCommandListAppendLaunchKernel(list, kernel, &(ze_group_count_t){1, 1, 1}, NULL, 0, NULL));
    run(list);
    REQUIRE(values[9] == 9 && values[10] == 42 && values[11] == 42 && values[12] == 12);
    free(binary);
    OK(zeKernelDestroy(kernel));
    OK(zeModuleDestroy(first));
    OK(zeModuleDestroy(second));
}

static void dynamic_link(void) {
    ze_module_handle_t modules[] = {new_module(read_module("importer.spv")), new_module(read_module("library.spv"))};
    ze_module_properties_t facts = {ZE_STRUCTURE_TYPE_MODULE_PROPERTIES};
    OK(zeModuleGetProperties(modules[0], &facts));
    REQUIRE(facts.flags == ZE_MODULE_PROPERTY_FLAG_IMPORTS);
    OK(zeModuleDynamicLink(2, modules, NULL));
    const char *name;
    uint32_t count = 1;
    OK(zeModuleGetKernelNames(modules[0], &count, &name));
    ze_kernel_handle_t triples = new_kernel(modules[0], name, GROUP);
    OK(zeKernelSetArgumentValue(triples, 0, sizeof values, &values));
    OK(zeCommandListAppendLaunchKernel(list, triples, &all_groups, NULL, 0, NULL));
    run(list);
    REQUIRE(values[COUNT - 1] == 3 * (COUNT - 1));
    OK(zeKernelDestroy(triples));
    OK(zeModuleDestroy(modules[0]));
    OK(zeModuleDestroy(modules[1]));
}

int main(void) {
    open_case();
    list = new_list(0);
    values = new_shared();
    properties();
    allocations();
    regions();
    images();
    timestamps();
    indirect_launches();
    launch_with_arguments();
    constants_and_binaries();
    dynamic_link();
    OK(zeMemFree(context, values));
    OK(zeCommandListDestroy(list));
    close_case();
}
