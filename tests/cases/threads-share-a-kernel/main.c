/* Two threads set one kernel's argument and launch it. The barriers stand in for unlucky timing. Before that, a default
 * is replaced, and a value is changed for the thread that launches; neither is a mistake. */
#include "case.h"

#include <pthread.h>

#ifdef FIXED
enum { IS_FIXED = 1 };
#else
enum { IS_FIXED = 0 };
#endif

static Case c;

static void launch(cl_kernel kernel, size_t items) {
    OK(clEnqueueNDRangeKernel(c.queue, kernel, 1, NULL, &items, NULL, 0, NULL, NULL));
}

static cl_kernel number;
static pthread_barrier_t turn;

static void set_first(cl_int first) {
    OK(clSetKernelArg(number, 1, sizeof first, &first));
}

static void *replace_default(void *unused) {
    set_first(1);
    launch(number, 1);
    return unused;
}

static void *change_setting(void *unused) {
    set_first(2);
    return unused;
}

static void *intrude(void *unused) {
    cl_int first = 4;
    pthread_barrier_wait(&turn);
    OK(clSetKernelArg(number, 1, sizeof first, &first)); // expect: missing-sync
    launch(number, 1);
    pthread_barrier_wait(&turn);
    return unused;
}

int main(void) {
    c = case_open("");
    number = case_kernel(&c, "number");
    cl_mem buffer = case_buffer(&c, CL_MEM_READ_WRITE, sizeof(cl_int), NULL);
    OK(clSetKernelArg(number, 0, sizeof buffer, &buffer));
    pthread_t thread;
    void *(*lawful[])(void *) = {replace_default, change_setting};
    for (int i = 0; i < 2; i++) {
        set_first(0);
        pthread_create(&thread, NULL, lawful[i], NULL);
        pthread_join(thread, NULL);
    }
    launch(number, 1);

    pthread_barrier_init(&turn, NULL, 2);
    pthread_create(&thread, NULL, intrude, NULL);
    set_first(3);
    if (IS_FIXED) launch(number, 1);
    pthread_barrier_wait(&turn);
    pthread_barrier_wait(&turn);
    if (!IS_FIXED) launch(number, 1);
    pthread_join(thread, NULL);
    OK(clReleaseMemObject(buffer));
    OK(clReleaseKernel(number));
    case_close(&c);
    return 0;
}
