/* An event is released before it is put in a wait list. */
#include "host.h"

int main(void) {
    Case c = host_open();
    cl_event marked;
    OK(clEnqueueMarkerWithWaitList(c.queue, 0, NULL, &marked));
#ifndef FIXED
    OK(clReleaseEvent(marked)); // expect: invalid-handle
#endif
    clEnqueueBarrierWithWaitList(c.queue, 1, &marked, NULL); // expect: invalid-handle
#ifdef FIXED
    OK(clReleaseEvent(marked));
#endif
    host_close(&c);
    return 0;
}
