// Waits that nothing ends. Each has another cause.
// cc: -lze_loader
#include "level_zero/case_ze.h"

static int *values;
static ze_command_list_handle_t list;
static ze_event_handle_t event;

static void no_signal(void) {
    OK(zeCommandListAppendMemoryFill(list, values, "", 1, BYTES, IS_FIXED ? event : NULL, 0, NULL));
    OK(zeCommandListAppendLaunchKernel(list, with(add, values, 1), &all_groups, NULL, 1, &event)); // expect: hang
    run(list);
    REQUIRE(values[0] == 1);
}

static void not_executed(void) {
    OK(zeCommandListAppendSignalEvent(list, event));
    if (IS_FIXED) run(list);
    OK(zeEventHostSynchronize(event, FOREVER)); // expect: hang // mention: appending only records
    OK(zeCommandListReset(list));
}

static void wait_before_signal(void) {
    if (!IS_FIXED) OK(zeCommandListAppendWaitOnEvents(list, 1, &event)); // expect: hang // mention: start in order
    OK(zeCommandListAppendSignalEvent(list, event));
    OK(zeCommandListClose(list));
    OK(zeCommandQueueExecuteCommandLists(queue, 1, &list, NULL));
    OK(zeCommandQueueSynchronize(queue, FOREVER));
    OK(zeCommandListReset(list));
}

static void reset_too_early(void) {
    OK(zeEventHostSignal(event));
    if (!IS_FIXED) OK(zeEventHostReset(event));
    OK(zeEventHostSynchronize(event, FOREVER)); // expect: hang // mention: after the last wait
}

static void fence_left_out(void) {
    ze_fence_handle_t fence = new_fence();
    OK(zeCommandListClose(list));
    OK(zeCommandQueueExecuteCommandLists(queue, 1, &list, IS_FIXED ? fence : NULL));
    OK(zeFenceHostSynchronize(fence, FOREVER)); // expect: hang // mention: pass the fence
    OK(zeFenceDestroy(fence));
    OK(zeCommandListReset(list));
}

// Nobody waits, so the only sign is a kernel that never ran.
static void never_run(void) {
    ze_command_list_handle_t immediate = new_immediate_list(0, 0);
    OK(zeCommandListAppendLaunchKernel(immediate, store, &all_groups, NULL, 1, &event)); // expect: hang
    if (IS_FIXED) OK(zeEventHostSignal(event));
    OK(zeCommandListDestroy(immediate));
}

int main(void) {
    void (*mistakes[])(void) = {no_signal, not_executed, wait_before_signal, reset_too_early, fence_left_out, never_run};
    open_case();
    values = new_shared();
    list = new_list(0);
    with(store, values, 0);
    for (size_t i = 0; i < sizeof mistakes / sizeof *mistakes; i++) {
        event = new_event();
        mistakes[i]();
        OK(zeEventDestroy(event));
    }
    OK(zeCommandListDestroy(list));
    OK(zeMemFree(context, values));
    close_case();
}
