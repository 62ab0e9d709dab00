// A command list keeps nothing alive, and neither does a command that has been submitted.
// cc: -lze_loader
#include "level_zero/case_ze.h"

static int *values;
static ze_command_list_handle_t list;

// So many blocks come and go that the address would be in use again, were it not held back.
static void freed_argument(void) {
    int *old = new_shared();
    OK(zeCommandListAppendLaunchKernel(list, with(store, old, 1), &all_groups, NULL, 0, NULL)); // expect: use-after-free
    if (IS_FIXED) run(list);
    OK(zeMemFree(context, old));
    for (int i = 0; i < 600; i++) OK(zeMemFree(context, new_shared()));
    run(list);
}

static void freed_source(void) {
    int *source = calloc(BYTES, 1);
    OK(zeCommandListAppendMemoryCopy(list, values, source, BYTES, NULL, 0, NULL)); // expect: host-use-after-free
    if (IS_FIXED) run(list);
    free(source);
    run(list);
}

static void record_download(void) {
    int result[16];
    OK(zeCommandListAppendMemoryCopy(list, result, values, sizeof result, NULL, 0, NULL)); // expect: host-use-after-free
    if (IS_FIXED) run(list);
}

static void frame_has_returned(void) {
    record_download();
    run(list);
}

static void destroyed_event(void) {
    ze_event_handle_t event = new_event();
    OK(zeCommandListAppendSignalEvent(list, event)); // expect: use-after-free
    if (IS_FIXED) run(list);
    OK(zeEventDestroy(event));
    run(list);
}

// The kernel object may go as soon as the launch is recorded, but its module may not.
static void destroyed_module(void) {
    ze_module_handle_t other = new_module(read_module(shared_kernels));
    ze_kernel_handle_t kernel = with(new_kernel(other, "store", GROUP), values, 1);
    OK(zeCommandListAppendLaunchKernel(list, kernel, &all_groups, NULL, 0, NULL)); // expect: use-after-free
    OK(zeKernelDestroy(kernel));
    if (IS_FIXED) run(list);
    OK(zeModuleDestroy(other));
    OK(zeCommandListClose(list));
    OK(zeCommandQueueExecuteCommandLists(queue, 1, &list, NULL));
    OK(zeCommandQueueSynchronize(queue, FOREVER));
    OK(zeCommandListReset(list));
}

static void ended_while_running(void) {
    int *block = new_shared();
    ze_image_handle_t image = new_image(image_desc(16, 16));
    OK(zeCommandListAppendImageCopyFromMemory(list, image, block, NULL, NULL, 0, NULL));
    OK(zeCommandListClose(list));
    OK(zeCommandQueueExecuteCommandLists(queue, 1, &list, NULL));
    if (IS_FIXED) OK(zeCommandQueueSynchronize(queue, FOREVER));
    OK(zeCommandListReset(list));  // expect: use-after-free
    OK(zeImageDestroy(image));     // expect: use-after-free
    OK(zeMemFree(context, block)); // expect: use-after-free
    OK(zeCommandQueueSynchronize(queue, FOREVER));
}

int main(void) {
    open_case();
    values = new_shared();
    list = new_list(0); // expect: leak
    freed_argument();
    freed_source();
    frame_has_returned();
    destroyed_event();
    destroyed_module();
    ended_while_running();
    if (IS_FIXED) OK(zeCommandListDestroy(list));
    OK(zeMemFree(context, values));
    close_case();
    list = NULL;
}
