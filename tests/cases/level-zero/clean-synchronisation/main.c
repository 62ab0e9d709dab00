// Correct uses of events, fences and lists that look like the mistakes beside this test.
// cc: -lze_loader
#include "level_zero/case_ze.h"

#include <pthread.h>
#include <unistd.h>

static int *values;

// The host writes the input after it has submitted the list, which waits for that and resets its own event.
static void replayed_list(void) {
    ze_event_handle_t written = new_event();
    ze_fence_handle_t fence = new_fence();
    ze_command_list_handle_t list = new_list(0);
    OK(zeCommandListAppendLaunchKernel(list, with(add, values, 1), &all_groups, NULL, 1, &written));
    OK(zeCommandListAppendEventReset(list, written));
    OK(zeCommandListClose(list));
    for (int round = 0; round < 4; round++) {
        OK(zeCommandQueueExecuteCommandLists(queue, 1, &list, fence));
        REQUIRE(zeFenceHostSynchronize(fence, round * 1000) == ZE_RESULT_NOT_READY);
        REQUIRE(zeCommandQueueSynchronize(queue, 0) == ZE_RESULT_NOT_READY);
        values[5] = round;
        OK(zeEventHostSignal(written));
        while ((round % 2 ? zeFenceQueryStatus(fence) : zeFenceHostSynchronize(fence, 1)) == ZE_RESULT_NOT_READY) {}
        REQUIRE(values[5] == round + 1);
        OK(zeCommandQueueSynchronize(queue, 0));
        OK(zeFenceReset(fence));
    }
    OK(zeCommandListDestroy(list));
    OK(zeFenceDestroy(fence));
    OK(zeEventDestroy(written));
}

// Two lists take turns. All of the first is submitted before any of the second.
static void handshake(void) {
    ze_event_handle_t turn[] = {new_event(), new_event()}, done = new_event();
    ze_command_list_handle_t lists[] = {new_immediate_list(QUEUE_IN_ORDER, 0), new_immediate_list(QUEUE_IN_ORDER, 0)};
    values[0] = 0;
    for (int side = 0; side < 2; side++) {
        for (int round = 0; round < 3; round++) {
            OK(zeCommandListAppendWaitOnEvents(lists[side], 1, &turn[side]));
            OK(zeCommandListAppendEventReset(lists[side], turn[side]));
            OK(zeCommandListAppendLaunchKernel(lists[side], with(add, values, 1), &all_groups, turn[!side], 0, NULL));
        }
    }
    OK(zeCommandListAppendSignalEvent(lists[1], done));
    OK(zeEventHostSignal(turn[0]));
    OK(zeEventHostSynchronize(done, FOREVER));
    REQUIRE(values[0] == 6);
    for (int side = 0; side < 2; side++) {
        OK(zeCommandListDestroy(lists[side]));
        OK(zeEventDestroy(turn[side]));
    }
    OK(zeEventDestroy(done));
}

// A wait holds back the commands after it too, and one execution ends before the next starts.
static void implied_order(void) {
    ze_event_handle_t stored = new_event();
    ze_command_list_handle_t first = new_list(0), second = new_list(0);
    OK(zeCommandListAppendLaunchKernel(first, with(store, values, 1), &all_groups, stored, 0, NULL));
    OK(zeCommandListAppendLaunchKernel(first, with(add, values, 2), &(ze_group_count_t){1, 1, 1}, NULL, 1, &stored));
    OK(zeCommandListAppendLaunchKernel(first, with(add, values + GROUP, 3), &(ze_group_count_t){1, 1, 1}, NULL, 0, NULL));
    OK(zeCommandListClose(first));
    OK(zeCommandQueueExecuteCommandLists(queue, 1, &first, NULL));
    OK(zeCommandListAppendLaunchKernel(second, with(add, values, 10), &all_groups, NULL, 0, NULL));
    run(second);
    REQUIRE(values[0] == 13 && values[GROUP] == 14 && values[2 * GROUP] == 11);
    OK(zeCommandListDestroy(first));
    OK(zeCommandListDestroy(second));
    OK(zeEventDestroy(stored));
}

// Nothing needs the event, so it does not matter that it is never reset.
static void synchronous_list(void) {
    ze_event_handle_t ignored = new_event();
    ze_command_list_handle_t list = new_immediate_list(0, ZE_COMMAND_QUEUE_MODE_SYNCHRONOUS);
    for (int round = 0; round < 3; round++) {
        OK(zeCommandListAppendLaunchKernel(list, with(store, values, round), &all_groups, ignored, 0, NULL));
        OK(zeEventQueryStatus(ignored));
        REQUIRE(values[9] == round);
    }
    OK(zeCommandListDestroy(list));
    OK(zeEventDestroy(ignored));
}

static void counter_based_event(void) {
    struct { ze_base_desc_t base; uint32_t flags; } counting = {{COUNTER_BASED_POOL_DESC}, 1};
    ze_event_pool_desc_t desc = {ZE_STRUCTURE_TYPE_EVENT_POOL_DESC, &counting, ZE_EVENT_POOL_FLAG_HOST_VISIBLE, 1};
    ze_event_pool_handle_t counters;
    OK(zeEventPoolCreate(context, &desc, 1, &device, &counters));
    ze_event_handle_t done = new_event_in(counters, 0);
    ze_command_list_handle_t list = new_immediate_list(QUEUE_IN_ORDER, 0);
    for (int round = 0; round < 3; round++) {
        OK(zeEventHostSynchronize(done, FOREVER));
        REQUIRE(round == 0 || values[9] == round - 1);
        OK(zeCommandListAppendLaunchKernel(list, with(store, values, round), &all_groups, done, 0, NULL));
    }
    OK(zeCommandListDestroy(list));
    REQUIRE(values[9] == 2);
    OK(zeEventDestroy(done));
    OK(zeEventPoolDestroy(counters));
}

// The signal comes later than clsan first looks for a deadlock.
static void *signal_late(void *event) {
    usleep(300000);
    OK(zeEventHostSignal(event));
    return NULL;
}

static void signal_from_a_thread(void) {
    ze_event_handle_t go = new_event();
    ze_command_list_handle_t list = new_list(0);
    pthread_t thread;
    OK(zeCommandListAppendLaunchKernel(list, with(store, values, 77), &all_groups, NULL, 1, &go));
    pthread_create(&thread, NULL, signal_late, go);
    run(list);
    pthread_join(thread, NULL);
    REQUIRE(values[0] == 77);
    OK(zeCommandListDestroy(list));
    OK(zeEventDestroy(go));
}

int main(void) {
    open_case();
    values = new_shared();
    replayed_list();
    handshake();
    implied_order();
    synchronous_list();
    counter_based_event();
    signal_from_a_thread();
    OK(zeMemFree(context, values));
    close_case();
}
