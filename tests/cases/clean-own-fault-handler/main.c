/* Correct: the program takes page faults on purpose, with a handler that it installs late, beside transfers
 * whose pages are guarded. */
#include "host.h"

#include <signal.h>
#include <sys/mman.h>

static volatile int faults;

static void open_page(int signal, siginfo_t *info, void *context) {
    (void)signal, (void)context;
    faults++;
    mprotect(info->si_addr, 4096, PROT_READ | PROT_WRITE);
}

int main(void) {
    Case c = host_open();
    struct sigaction action = {.sa_sigaction = open_page, .sa_flags = SA_SIGINFO};
    sigaction(SIGSEGV, &action, NULL);
    cl_mem buffer = host_ramp(&c, 4096);
    cl_int *values = malloc(16384);
    volatile char *pages = mmap(NULL, 2 * 4096, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    pages[0] = 1;
    OK(clEnqueueReadBuffer(c.queue, buffer, CL_FALSE, 0, 16384, values, NO_EVENTS));
    pages[4096] = 1;
    OK(clFinish(c.queue));
    REQUIRE(faults == 2 && values[3000] == 3000);
    free(values);
    OK(clReleaseMemObject(buffer));
    host_close(&c);
    return 0;
}
