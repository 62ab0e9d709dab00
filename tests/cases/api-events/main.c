/* Events pass on failure, keep time, and call back in order. */
#include "host.h"

static int calls;

static void CL_CALLBACK note_status(cl_event event, cl_int status, void *slot) {
    (void)event;
    *(cl_int *)slot = status;
}

static void CL_CALLBACK note_order(cl_mem buffer, void *slot) {
    (void)buffer;
    *(int *)slot = ++calls;
}

static cl_ulong time_of(cl_event event, cl_profiling_info name) {
    cl_ulong time;
    OK(clGetEventProfilingInfo(event, name, sizeof time, &time, NULL));
    return time;
}

int main(void) {
    Case c = host_open();
    cl_command_queue queue = host_queue(&c, CL_QUEUE_PROFILING_ENABLE);
    cl_mem buffer = host_ramp(&c, 4);
    cl_int status, seven = 7, seen = 1;
    cl_event gate = clCreateUserEvent(c.context, &status), fill;
    OK(clEnqueueFillBuffer(queue, buffer, &seven, 4, 0, 16, 1, &gate, &fill));
    OK(clSetEventCallback(fill, CL_COMPLETE, note_status, &seen));
    OK(clGetEventInfo(fill, CL_EVENT_COMMAND_EXECUTION_STATUS, sizeof status, &status, NULL));
    REQUIRE(status > CL_RUNNING);
    OK(clSetUserEventStatus(gate, -100));
    FAILS(CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST, clWaitForEvents(1, &fill));
    REQUIRE(seen < 0 && host_element(&c, buffer, 1) == 1);
    OK(clReleaseEvent(gate));
    OK(clReleaseEvent(fill));

    OK(clEnqueueFillBuffer(queue, buffer, &seven, 4, 0, 16, 0, NULL, &fill));
    OK(clFinish(queue));
    REQUIRE(time_of(fill, CL_PROFILING_COMMAND_QUEUED) <= time_of(fill, CL_PROFILING_COMMAND_SUBMIT));
    REQUIRE(time_of(fill, CL_PROFILING_COMMAND_START) < time_of(fill, CL_PROFILING_COMMAND_END));
    OK(clReleaseEvent(fill));

    int first = 0, second = 0;
    OK(clSetMemObjectDestructorCallback(buffer, note_order, &first));
    OK(clSetMemObjectDestructorCallback(buffer, note_order, &second));
    OK(clReleaseMemObject(buffer));
    REQUIRE(second == 1 && first == 2);
    OK(clReleaseCommandQueue(queue));
    host_close(&c);
    return 0;
}
