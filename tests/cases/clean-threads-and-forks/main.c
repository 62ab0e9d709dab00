/* Correct: threads share a context and a queue while they allocate and free, and the process forks meanwhile.
 * */
#include "host.h"

#include <pthread.h>
#include <sys/wait.h>
#include <unistd.h>

static void *work(void *shared) {
    Case *c = shared;
    for (size_t round = 1; round <= 300; round++) {
        size_t count = 37 * round;
        cl_mem buffer = host_ramp(c, count);
        cl_int *values = malloc(4 * count);
        cl_event read;
        OK(clEnqueueReadBuffer(c->queue, buffer, CL_FALSE, 0, 4 * count, values, 0, NULL, &read));
        OK(clReleaseMemObject(buffer));
        OK(clWaitForEvents(1, &read));
        OK(clReleaseEvent(read));
        for (size_t i = 0; i < count; i++) REQUIRE(values[i] == (cl_int)i);
        free(values);
    }
    return NULL;
}

int main(void) {
    Case c = host_open();
    pthread_t threads[4];
    for (int i = 0; i < 4; i++) pthread_create(&threads[i], NULL, work, &c);
    for (int i = 0; i < 10; i++) {
        if (fork() == 0) {
            free(realloc(malloc(100), 10000));
            exit(0);
        }
        int status;
        REQUIRE(wait(&status) > 0 && status == 0);
    }
    for (int i = 0; i < 4; i++) pthread_join(threads[i], NULL);
    host_close(&c);
    return 0;
}
