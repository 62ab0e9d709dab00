/* The thread that would set a user event needs a lock, which the thread that waits for the event holds. A third thread
 * waits for the second to end. */
#include "host.h"

#include <pthread.h>
#include <unistd.h>

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

static void *set_event(void *event) {
#ifdef FIXED
    /* Longer than clsan waits before it looks for a deadlock. */
    usleep(1500000);
    OK(clSetUserEventStatus(event, CL_COMPLETE));
#else
    pthread_mutex_lock(&lock);
    OK(clSetUserEventStatus(event, CL_COMPLETE));
    pthread_mutex_unlock(&lock);
#endif
    return NULL;
}

static void *supervise(void *event) {
    pthread_t setter;
    pthread_create(&setter, NULL, set_event, event);
    pthread_join(setter, NULL);
    return NULL;
}

int main(void) {
    Case c = host_open();
    cl_event go = clCreateUserEvent(c.context, NULL);
    pthread_t supervisor;
    pthread_mutex_lock(&lock);
    pthread_create(&supervisor, NULL, supervise, go);
    OK(clWaitForEvents(1, &go)); // expect: hang
    pthread_mutex_unlock(&lock);
    pthread_join(supervisor, NULL);
    OK(clReleaseEvent(go));
    host_close(&c);
    return 0;
}
