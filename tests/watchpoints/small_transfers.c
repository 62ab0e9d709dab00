/* Touches small arrays while transfers use them. Exits with 77 where the system offers no watchpoints. */
#include "host.h"

#include <linux/hw_breakpoint.h>
#include <linux/perf_event.h>
#include <sys/syscall.h>
#include <unistd.h>

static int has_watchpoints(void) {
    static char byte;
    struct perf_event_attr event = {.type = PERF_TYPE_BREAKPOINT, .size = sizeof event, .sample_period = 1,
                                    .bp_type = HW_BREAKPOINT_RW, .bp_addr = (size_t)&byte, .bp_len = 1,
                                    .exclude_kernel = 1, .exclude_hv = 1, .remove_on_exec = 1, .sigtrap = 1};
    return close(syscall(SYS_perf_event_open, &event, 0, -1, -1, 0)) == 0;
}

int main(void) {
    if (!has_watchpoints()) return 77;
    Case c = host_open();
    cl_mem buffer = host_ramp(&c, 16);
    cl_int values[16], sources[5] = {0}, sum = 0;

    OK(clEnqueueReadBuffer(c.queue, buffer, CL_FALSE, 0, sizeof values, values, NO_EVENTS));
    sum += values[15]; /* the last element */
    OK(clFinish(c.queue));

    OK(clEnqueueWriteBuffer(c.queue, buffer, CL_FALSE, 0, 4, sources, NO_EVENTS));
    sources[0] = 1; /* the source */
    OK(clFinish(c.queue));

    for (int i = 0; i < 5; i++) OK(clEnqueueWriteBuffer(c.queue, buffer, CL_FALSE, 4 * i, 4, sources + i, NO_EVENTS));
    OK(clEnqueueReadBuffer(c.queue, buffer, CL_FALSE, 0, sizeof values, values, NO_EVENTS));
    sum += values[0]; /* behind many uploads */
    OK(clFinish(c.queue));

    for (int round = 0; round < 100; round++) {
        OK(clEnqueueReadBuffer(c.queue, buffer, CL_FALSE, 0, sizeof values, values, NO_EVENTS));
        if (round == 99)
            sum += values[0]; /* a late round */
        OK(clFinish(c.queue));
    }

    /* More than the registers can cover. */
    for (int i = 0; i < 5; i++) OK(clEnqueueReadBuffer(c.queue, buffer, CL_FALSE, 0, 4, values + i, NO_EVENTS));
    OK(clReleaseMemObject(buffer));
    host_close(&c);
    return 0;
}
