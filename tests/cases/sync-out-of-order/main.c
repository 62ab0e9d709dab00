/* An out-of-order queue does not make the read wait for the fill. */
#include "host.h"

int main(void) {
    Case c = host_open();
    cl_command_queue queue = host_queue(&c, CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE);
    cl_mem buffer = host_ramp(&c, 64);
    cl_int seven = 7, last;
    OK(clEnqueueFillBuffer(queue, buffer, &seven, 4, 0, 256, NO_EVENTS)); // expect: missing-sync
#ifdef FIXED
    OK(clEnqueueBarrierWithWaitList(queue, NO_EVENTS));
#else
    OK(clEnqueueMarkerWithWaitList(queue, NO_EVENTS));
#endif
    OK(clEnqueueReadBuffer(queue, buffer, CL_TRUE, 252, 4, &last, NO_EVENTS)); // expect: missing-sync
    REQUIRE(last == 7);
    OK(clReleaseMemObject(buffer));
    OK(clReleaseCommandQueue(queue));
    host_close(&c);
    return 0;
}
