// Calls that break a rule get its error code and a finding. Those that real drivers accept go on.
// cc: -lze_loader
#include "level_zero/case_ze.h"

#define FAILS(code, call) REQUIRE((call) == ZE_RESULT_ERROR_##code)

static ze_command_list_handle_t list;
static int *values;
static void *made;

static void handles(void) {
    FAILS(INVALID_NULL_HANDLE, zeCommandListClose(NULL));   // expect: api-error
    FAILS(INVALID_ARGUMENT, zeCommandListClose((void *)8)); // expect: invalid-handle
    FAILS(INVALID_ARGUMENT, zeKernelDestroy((void *)list)); // expect: invalid-handle
    ze_fence_handle_t fence = new_fence();
    OK(zeFenceDestroy(fence));
    FAILS(INVALID_SYNCHRONIZATION_OBJECT, zeFenceDestroy(fence)); // expect: invalid-handle
    ze_module_handle_t other = new_module(read_module(shared_kernels));
    ze_kernel_handle_t orphan = new_kernel(other, "add", 0);
    OK(zeModuleDestroy(other));
    FAILS(INVALID_ARGUMENT, zeKernelSetGroupSize(orphan, 1, 1, 1)); // expect: invalid-handle
    OK(zeKernelDestroy(orphan));
}

static void descriptors(void) {
    FAILS(INVALID_NULL_POINTER, zeFenceCreate(queue, NULL, (void *)&made)); // expect: api-error
    ze_command_list_desc_t second_group = {.commandQueueGroupOrdinal = 1};
    FAILS(INVALID_ARGUMENT, zeCommandListCreate(context, device, &second_group, (void *)&made)); // expect: api-error
    ze_driver_properties_t wrong_type = {ZE_STRUCTURE_TYPE_DEVICE_PROPERTIES}, wild_chain = {.pNext = (void *)16};
    OK(zeDriverGetProperties(driver, &wrong_type)); // expect: api-error
    OK(zeDriverGetProperties(driver, &wild_chain)); // expect: api-error
    ze_image_desc_t three_bytes = image_desc(4, 4);
    three_bytes.format.layout = 43;
    FAILS(UNSUPPORTED_IMAGE_FORMAT, zeImageCreate(context, device, &three_bytes, (void *)&made)); // expect: image-format
    ze_event_handle_t first = new_event_in(pool, 9), second = new_event_in(pool, 9); // expect: api-error
    OK(zeEventHostSignal(first));
    OK(zeEventQueryStatus(second));
    OK(zeEventDestroy(first));
    OK(zeEventDestroy(second));
}

static void modules(void) {
    ze_module_desc_t cut = read_module(shared_kernels), machine_code = {.format = ZE_MODULE_FORMAT_NATIVE, 4, (void *)"\177ELF"};
    ze_module_build_log_handle_t log;
    char text[200];
    cut.inputSize = 6;
    FAILS(MODULE_BUILD_FAILURE, zeModuleCreate(context, device, &cut, (void *)&made, &log)); // expect: build-error
    OK(zeModuleBuildLogGetString(log, &(size_t){sizeof text}, text));
    REQUIRE(strstr(text, "cannot be read"));
    OK(zeModuleBuildLogDestroy(log));
    FAILS(INVALID_NATIVE_BINARY, zeModuleCreate(context, device, &machine_code, (void *)&made, NULL)); // expect: unsupported
    ze_module_handle_t importer = new_module(read_module("../clean-commands/importer.spv"));
    ze_kernel_desc_t triples = {.pKernelName = "triples"};
    FAILS(INVALID_MODULE_UNLINKED, zeKernelCreate(importer, &triples, (void *)&made)); // expect: api-error
    FAILS(MODULE_LINK_FAILURE, zeModuleDynamicLink(1, &importer, NULL));               // expect: build-error
    FAILS(INVALID_KERNEL_NAME, zeKernelCreate(module, &triples, (void *)&made));       // expect: api-error
    OK(zeModuleDestroy(importer));
}

static void launches(void) {
    double wide = 1;
    FAILS(INVALID_ARGUMENT, zeKernelSetArgumentValue(add, 0, sizeof values, values));          // expect: argument-mismatch
    FAILS(INVALID_KERNEL_ARGUMENT_SIZE, zeKernelSetArgumentValue(add, 1, sizeof wide, &wide)); // expect: argument-mismatch
    FAILS(INVALID_ARGUMENT, zeCommandListAppendLaunchKernel(list, add, &all_groups, NULL, 0, NULL)); // expect: argument-mismatch
    FAILS(INVALID_GROUP_SIZE_DIMENSION, zeKernelSetGroupSize(add, 64, 64, 1)); // expect: api-error
    ze_group_count_t flat = {COUNT / GROUP};
    OK(zeCommandListAppendLaunchKernel(list, with(add, values, 1), &flat, NULL, 0, NULL)); // expect: api-error
}

static void lists(void) {
    FAILS(OVERLAPPING_REGIONS, zeCommandListAppendMemoryCopy(list, values, values + 1, 8, NULL, 0, NULL)); // expect: api-error
    FAILS(INVALID_ARGUMENT, zeCommandQueueExecuteCommandLists(queue, 1, &list, NULL)); // expect: api-error
    OK(zeCommandListClose(list));
    FAILS(INVALID_ARGUMENT, zeCommandListAppendBarrier(list, NULL, 0, NULL));     // expect: api-error
    FAILS(UNSUPPORTED_FEATURE, zeVirtualMemReserve(context, NULL, 65536, &made)); // expect: unsupported
}

int main(void) {
    open_case();
    list = new_list(0);
    values = new_shared();
    handles();
    descriptors();
    modules();
    launches();
    lists();
    OK(zeMemFree(context, values));
    OK(zeCommandListDestroy(list));
    close_case();
}
