// Commands, and the host, that nothing orders. An event or a fence stays signalled until it is reset.
// cc: -lze_loader
#include "level_zero/case_ze.h"

static int *values;

static void no_barrier(void) {
    static int output[COUNT];
    ze_command_list_handle_t list = new_list(0);
    OK(zeCommandListAppendLaunchKernel(list, with(store, values, 1), &all_groups, NULL, 0, NULL));
    if (IS_FIXED) OK(zeCommandListAppendBarrier(list, NULL, 0, NULL));
    OK(zeCommandListAppendMemoryCopy(list, output, values, BYTES, NULL, 0, NULL)); // expect: missing-sync
    run(list);
    REQUIRE(output[COUNT - 1] == 1);
    OK(zeCommandListDestroy(list));
}

// A barrier that has events waits only for those.
static void barrier_with_events(void) {
    ze_event_handle_t other = new_event();
    ze_command_list_handle_t list = new_list(0);
    OK(zeEventHostSignal(other));
    OK(zeCommandListAppendMemoryFill(list, values, "", 1, BYTES, NULL, 0, NULL));
    OK(zeCommandListAppendBarrier(list, NULL, !IS_FIXED, &other));
    OK(zeCommandListAppendLaunchKernel(list, with(add, values, 1), &all_groups, NULL, 0, NULL)); // expect: missing-sync
    run(list);
    OK(zeCommandListDestroy(list));
    OK(zeEventDestroy(other));
}

static void event_not_reset(void) {
    ze_event_handle_t done = new_event();
    ze_command_list_handle_t list = new_immediate_list(0, 0);
    for (int round = 0; round < 2; round++) {
        OK(zeCommandListAppendLaunchKernel(list, with(store, values, round), &all_groups, done, 0, NULL));
        OK(zeEventHostSynchronize(done, FOREVER));
        REQUIRE(values[0] == round); // expect: missing-sync // mention: zeEventHostReset or
        if (IS_FIXED) OK(zeEventHostReset(done));
    }
    OK(zeCommandListDestroy(list));
    OK(zeEventDestroy(done));
}

static void fence_not_reset(void) {
    ze_fence_handle_t fence = new_fence();
    ze_command_list_handle_t list = new_list(0);
    OK(zeCommandListAppendLaunchKernel(list, with(store, values, 2), &all_groups, NULL, 0, NULL));
    OK(zeCommandListClose(list));
    for (int round = 0; round < 2; round++) {
        OK(zeCommandQueueExecuteCommandLists(queue, 1, &list, fence));
        OK(zeFenceHostSynchronize(fence, FOREVER));
        REQUIRE(values[1] == 2); // expect: missing-sync // mention: zeFenceReset
        if (IS_FIXED) OK(zeFenceReset(fence));
    }
    OK(zeCommandQueueSynchronize(queue, FOREVER));
    OK(zeCommandListDestroy(list));
    OK(zeFenceDestroy(fence));
}

// The list resets the event, but the host can look before it has.
static void reset_too_late(void) {
    ze_event_handle_t done = new_event();
    ze_command_list_handle_t list = new_list(LIST_IN_ORDER);
    OK(zeCommandListAppendEventReset(list, done));
    OK(zeCommandListAppendLaunchKernel(list, with(store, values, 3), &all_groups, done, 0, NULL));
    OK(zeCommandListClose(list));
    for (int round = 0; round < 2; round++) {
        if (IS_FIXED) OK(zeEventHostReset(done));
        OK(zeCommandQueueExecuteCommandLists(queue, 1, &list, NULL));
        OK(zeEventHostSynchronize(done, FOREVER));
        REQUIRE(values[2] == 3); // expect: missing-sync // mention: the command that resets it
    }
    OK(zeCommandQueueSynchronize(queue, FOREVER));
    OK(zeCommandListDestroy(list));
    OK(zeEventDestroy(done));
}

static void replayed_without_reset(void) {
    ze_event_handle_t stored = new_event();
    ze_command_list_handle_t list = new_list(0);
    OK(zeCommandListAppendLaunchKernel(list, with(store, values, 4), &all_groups, stored, 0, NULL));
    OK(zeCommandListAppendLaunchKernel(list, with(add, values, 1), &all_groups, NULL, 1, &stored)); // expect: missing-sync
    if (IS_FIXED) OK(zeCommandListAppendEventReset(list, stored));
    OK(zeCommandListClose(list));
    OK(zeCommandQueueExecuteCommandLists(queue, 1, &list, NULL));
    run(list);
    OK(zeCommandListDestroy(list));
    OK(zeEventDestroy(stored));
}

int main(void) {
    open_case();
    values = new_shared();
    no_barrier();
    barrier_with_events();
    event_not_reset();
    fence_not_reset();
    reset_too_late();
    replayed_without_reset();
    OK(zeMemFree(context, values));
    close_case();
}
