/* Correct: the user event that the main thread waits for is set, much later, by a thread that a callback started. */
#include "host.h"

#include <pthread.h>
#include <unistd.h>

static void *set_late(void *event) {
    sleep(2);
    OK(clSetUserEventStatus(event, CL_COMPLETE));
    return NULL;
}

static pthread_t setter;

static void CL_CALLBACK start_setter(cl_event marker, cl_int status, void *event) {
    REQUIRE(marker && status == CL_COMPLETE && pthread_create(&setter, NULL, set_late, event) == 0);
}

int main(void) {
    Case c = host_open();
    cl_event go = clCreateUserEvent(c.context, NULL), marker;
    OK(clEnqueueMarkerWithWaitList(c.queue, 0, NULL, &marker));
    OK(clSetEventCallback(marker, CL_COMPLETE, start_setter, go));
    OK(clWaitForEvents(1, &go));
    pthread_join(setter, NULL);
    OK(clReleaseEvent(marker));
    OK(clReleaseEvent(go));
    host_close(&c);
    return 0;
}
