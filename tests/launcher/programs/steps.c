/* Takes the steps named by its arguments, in order. */
#include <pthread.h>
#include <signal.h>
#include <time.h>
#include <unistd.h>

#include "case.h"

static cl_device_id device;
static cl_context context;
static cl_command_queue queue;

static void *warn(void *unused) {
    clCreateBuffer(context, CL_MEM_READ_WRITE, 0, NULL, NULL);
    return unused;
}

static void launch(const char *source, size_t global) {
    int zeros[4] = {0};
    cl_program program = clCreateProgramWithSource(context, 1, &source, NULL, NULL);
    OK(clBuildProgram(program, 0, NULL, NULL, NULL, NULL));
    cl_kernel kernel = clCreateKernel(program, "k", NULL);
    cl_mem buffer = clCreateBuffer(context, CL_MEM_COPY_HOST_PTR, sizeof zeros, zeros, NULL);
    OK(clSetKernelArg(kernel, 0, sizeof buffer, &buffer));
    OK(clEnqueueNDRangeKernel(queue, kernel, 1, NULL, &global, NULL, 0, NULL, NULL));
    clFinish(queue);
    OK(clReleaseMemObject(buffer));
    OK(clReleaseKernel(kernel));
    OK(clReleaseProgram(program));
}

/* Counts processor time, so that a busy machine does not bring the kill forward. */
static void kill_when_busy(void) {
    timer_t timer;
    struct sigevent event = {.sigev_notify = SIGEV_SIGNAL, .sigev_signo = SIGKILL};
    REQUIRE(timer_create(CLOCK_PROCESS_CPUTIME_ID, &event, &timer) == 0);
    REQUIRE(timer_settime(timer, 0, &(struct itimerspec){.it_value.tv_sec = 2}, NULL) == 0);
}

static void describe(cl_platform_id platform, cl_uint platforms) {
    char name[64];
    size_t group;
    cl_ulong local;
    OK(clGetPlatformInfo(platform, CL_PLATFORM_NAME, sizeof name, name, NULL));
    OK(clGetDeviceInfo(device, CL_DEVICE_MAX_WORK_GROUP_SIZE, sizeof group, &group, NULL));
    OK(clGetDeviceInfo(device, CL_DEVICE_LOCAL_MEM_SIZE, sizeof local, &local, NULL));
    printf("%u %s %zu %lu\n", platforms, name, group, local);
}

int main(int count, char **steps) {
    cl_platform_id platform;
    cl_uint platforms;
    OK(clGetPlatformIDs(1, &platform, &platforms));
    OK(clGetDeviceIDs(platform, CL_DEVICE_TYPE_DEFAULT, 1, &device, NULL));
    context = clCreateContext(NULL, 1, &device, NULL, NULL, NULL);
    queue = clCreateCommandQueue(context, device, 0, NULL);
    const char *fill = "kernel void k(global int *a) { a[get_global_id(0)] = 1; }";
    const char *overrun_and_spin =
        "kernel void k(global volatile int *a) { a[4] = 1; for (long i = 0; i < LONG_MAX; i++) *a = i; }";
    const char *overrun_slowly = "kernel void k(global volatile int *a) { int id = get_global_id(0); a[4 + id] = 1;"
                                 "for (int i = 0; i < 20000000; i++) a[id] = i; }";

#define STEP(name) if (!strcmp(steps[i], name))
    for (int i = 1; i < count; i++) {
        STEP("describe") describe(platform, platforms);
        STEP("warn") warn(NULL);
        STEP("fill") launch(fill, 4);
        STEP("overrun") launch(fill, 6);
        STEP("escapes") launch("kernel void k(global int *a) { a[9] = 1; } // \033]0;title\007\033[2J", 1);
        STEP("spin") launch("kernel void k(global volatile int *a) { for (long i = 0; i < LONG_MAX; i++) *a = i; }", 1);
        STEP("overrun-and-spin") launch(overrun_and_spin, 1);
        STEP("overrun-slowly") launch(overrun_slowly, 2);
        STEP("kill-when-busy") kill_when_busy();
        STEP("close") for (int descriptor = 3; descriptor < 1024; descriptor++) close(descriptor);
        STEP("leave") REQUIRE(chdir("/") == 0);
        STEP("kill") raise(SIGKILL);
        STEP("fail") return 7;
        STEP("threads") {
            pthread_t threads[8];
            for (int t = 0; t < 8; t++) pthread_create(&threads[t], NULL, warn, NULL);
            for (int t = 0; t < 8; t++) pthread_join(threads[t], NULL);
        }
    }
    OK(clReleaseCommandQueue(queue));
    OK(clReleaseContext(context));
    return 0;
}
