// What the Level Zero test programs share. They are linked with the system's loader.
#pragma once

#include <level_zero/ze_api.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define REQUIRE(condition) ((condition) ? (void)0 : wrong_result(#condition, __LINE__))
#define OK(call) REQUIRE((call) == ZE_RESULT_SUCCESS)
#define FOREVER UINT64_MAX

// Debian's headers are older than these.
enum { QUEUE_IN_ORDER = 2, LIST_IN_ORDER = 8, COUNTER_BASED_POOL_DESC = 0x20014 };

enum { COUNT = 1024, GROUP = 32, BYTES = COUNT * sizeof(int) };

static inline void wrong_result(const char *condition, int line) {
    fprintf(stderr, "wrong result at line %d: %s\n", line, condition);
    exit(4);
}

static ze_driver_handle_t driver;
static ze_device_handle_t device;
static ze_context_handle_t context;
static ze_command_queue_handle_t queue;
static ze_event_pool_handle_t pool;
static ze_module_handle_t module;
static ze_kernel_handle_t add, store;

static const ze_group_count_t all_groups = {COUNT / GROUP, 1, 1};
static const ze_device_mem_alloc_desc_t on_device = {ZE_STRUCTURE_TYPE_DEVICE_MEM_ALLOC_DESC};
static const ze_host_mem_alloc_desc_t on_host = {ZE_STRUCTURE_TYPE_HOST_MEM_ALLOC_DESC};
static const char *shared_kernels = "../../../support/level_zero/kernels.spv";

// The result is valid until the next call.
static inline ze_module_desc_t read_module(const char *path) {
    static uint8_t bytes[1 << 16];
    FILE *file = fopen(path, "rb");
    REQUIRE(file);
    size_t size = fread(bytes, 1, sizeof bytes, file);
    fclose(file);
    return (ze_module_desc_t){ZE_STRUCTURE_TYPE_MODULE_DESC, .inputSize = size, .pInputModule = bytes};
}

static inline ze_module_handle_t new_module(ze_module_desc_t desc) {
    ze_module_handle_t made;
    OK(zeModuleCreate(context, device, &desc, &made, NULL));
    return made;
}

// A `group` of 0 leaves the group size unset.
static inline ze_kernel_handle_t new_kernel(ze_module_handle_t owner, const char *name, uint32_t group) {
    ze_kernel_handle_t kernel;
    OK(zeKernelCreate(owner, &(ze_kernel_desc_t){ZE_STRUCTURE_TYPE_KERNEL_DESC, .pKernelName = name}, &kernel));
    if (group) OK(zeKernelSetGroupSize(kernel, group, 1, 1));
    return kernel;
}

static inline ze_command_queue_handle_t new_queue(ze_command_queue_mode_t mode) {
    ze_command_queue_handle_t made;
    ze_command_queue_desc_t desc = {ZE_STRUCTURE_TYPE_COMMAND_QUEUE_DESC, .mode = mode};
    OK(zeCommandQueueCreate(context, device, &desc, &made));
    return made;
}

static inline ze_command_list_handle_t new_list(uint32_t flags) {
    ze_command_list_handle_t list;
    ze_command_list_desc_t desc = {ZE_STRUCTURE_TYPE_COMMAND_LIST_DESC, .flags = flags};
    OK(zeCommandListCreate(context, device, &desc, &list));
    return list;
}

static inline ze_command_list_handle_t new_immediate_list(uint32_t flags, ze_command_queue_mode_t mode) {
    ze_command_list_handle_t list;
    ze_command_queue_desc_t desc = {ZE_STRUCTURE_TYPE_COMMAND_QUEUE_DESC, .flags = flags, .mode = mode};
    OK(zeCommandListCreateImmediate(context, device, &desc, &list));
    return list;
}

static inline ze_event_handle_t new_event_in(ze_event_pool_handle_t owner, uint32_t index) {
    ze_event_handle_t event;
    ze_event_desc_t desc = {ZE_STRUCTURE_TYPE_EVENT_DESC, .index = index, .signal = ZE_EVENT_SCOPE_FLAG_HOST};
    OK(zeEventCreate(owner, &desc, &event));
    return event;
}

static inline ze_event_handle_t new_event(void) {
    static uint32_t used;
    return new_event_in(pool, used++);
}

static inline ze_fence_handle_t new_fence(void) {
    ze_fence_handle_t fence;
    OK(zeFenceCreate(queue, &(ze_fence_desc_t){ZE_STRUCTURE_TYPE_FENCE_DESC}, &fence));
    return fence;
}

// Shared memory that starts as zeros.
static inline int *new_shared(void) {
    void *memory;
    OK(zeMemAllocShared(context, &on_device, &on_host, BYTES, 0, device, &memory));
    return memset(memory, 0, BYTES);
}

// RGBA, with a byte for each channel.
static inline ze_image_desc_t image_desc(uint32_t width, uint32_t height) {
    ze_image_format_t format = {ZE_IMAGE_FORMAT_LAYOUT_8_8_8_8, ZE_IMAGE_FORMAT_TYPE_UNORM, 0, 1, 2, 3};
    return (ze_image_desc_t){ZE_STRUCTURE_TYPE_IMAGE_DESC, NULL, ZE_IMAGE_FLAG_KERNEL_WRITE, ZE_IMAGE_TYPE_2D, format,
                             width, height};
}

static inline ze_image_handle_t new_image(ze_image_desc_t desc) {
    ze_image_handle_t image;
    OK(zeImageCreate(context, device, &desc, &image));
    return image;
}

// For `add` and `store`.
static inline ze_kernel_handle_t with(ze_kernel_handle_t kernel, int *values, int number) {
    OK(zeKernelSetArgumentValue(kernel, 0, sizeof values, &values));
    OK(zeKernelSetArgumentValue(kernel, 1, sizeof number, &number));
    return kernel;
}

// Closes a list, runs it to its end, and resets it.
static inline void run(ze_command_list_handle_t list) {
    OK(zeCommandListClose(list));
    OK(zeCommandQueueExecuteCommandLists(queue, 1, &list, NULL));
    OK(zeCommandQueueSynchronize(queue, FOREVER));
    OK(zeCommandListReset(list));
}

static inline void open_case(void) {
    uint32_t one = 1;
    OK(zeInit(ZE_INIT_FLAG_GPU_ONLY));
    OK(zeDriverGet(&one, &driver));
    OK(zeDeviceGet(driver, &one, &device));
    OK(zeContextCreate(driver, &(ze_context_desc_t){ZE_STRUCTURE_TYPE_CONTEXT_DESC}, &context));
    queue = new_queue(ZE_COMMAND_QUEUE_MODE_ASYNCHRONOUS);
    uint32_t flags = ZE_EVENT_POOL_FLAG_HOST_VISIBLE | ZE_EVENT_POOL_FLAG_KERNEL_TIMESTAMP;
    OK(zeEventPoolCreate(context, &(ze_event_pool_desc_t){ZE_STRUCTURE_TYPE_EVENT_POOL_DESC, NULL, flags, 64}, 0, NULL, &pool));
    module = new_module(read_module(shared_kernels));
    add = new_kernel(module, "add", GROUP);
    store = new_kernel(module, "store", GROUP);
}

static inline void close_case(void) {
    OK(zeKernelDestroy(add));
    OK(zeKernelDestroy(store));
    OK(zeModuleDestroy(module));
    OK(zeEventPoolDestroy(pool));
    OK(zeCommandQueueDestroy(queue));
    OK(zeContextDestroy(context));
}

#ifdef FIXED
enum { IS_FIXED = 1 };
#else
enum { IS_FIXED = 0 };
#endif
