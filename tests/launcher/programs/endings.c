/* Ends in the way that its argument names, with OpenCL still at work. */
#include "host.h"

#include <pthread.h>
#include <signal.h>
#include <unistd.h>

static Case c;
static cl_mem buffer;
static volatile int has_enqueued;

static void launch(const char *source) {
    c = host_open();
    c.program = clCreateProgramWithSource(c.context, 1, &source, NULL, NULL);
    OK(clBuildProgram(c.program, 0, NULL, "", NULL, NULL));
    buffer = host_ramp(&c, 1 << 18);
    host_launch(c.queue, case_kernel(&c, "k"), buffer, 0, 1 << 18, NULL);
}

static void *work(void *unused) {
    launch("kernel void k(global int *o) { o[get_global_id(0)] *= 3; }");
    has_enqueued = 1;
    for (;;) REQUIRE(host_element(&c, buffer, 5) == 15);
}

/* Has the thread of clsan's that runs commands abort itself. */
static void abort_device_thread(void) {
    char command[200];
    int thread;
    sprintf(command, "grep -l clsan-device /proc/%d/task/*/comm | cut -d/ -f5", getpid());
    REQUIRE(fscanf(popen(command, "r"), "%d", &thread) == 1);
    tgkill(getpid(), thread, SIGABRT);
    pause();
}

int main(int count, char **words) {
    if (!strcmp(words[1], "beside-worker")) {
        pthread_t worker;
        pthread_create(&worker, NULL, work, NULL);
        while (!has_enqueued) usleep(1000);
        return 0;
    }
    launch("kernel void k(global int *o) { o[get_global_id(0) + 1] = 1; }");
    if (!strcmp(words[1], "exec")) execvp("true", (char *[]){"true", NULL});
    if (!strcmp(words[1], "quick-exit")) quick_exit(0);
    if (!strcmp(words[1], "own-thread")) abort_device_thread();
    if (!strcmp(words[1], "constant-target")) {
        static const cl_int constant = 1;
        cl_event read;
        OK(clEnqueueReadBuffer(c.queue, buffer, CL_FALSE, 0, 4, (void *)&constant, 0, NULL, &read));
        OK(clFlush(c.queue));
        pause();
    }
    return 2;
}
