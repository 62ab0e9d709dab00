/* Correct: the host learns that a read is over by polling, from a callback, and through another queue. It also
 * fills an upload's source late, which a user event allows. */
#include "host.h"

#include <semaphore.h>

enum { N = 4096, BYTES = 4 * N };

static void CL_CALLBACK post(cl_event event, cl_int status, void *semaphore) {
    cl_command_type type;
    OK(clGetEventInfo(event, CL_EVENT_COMMAND_TYPE, sizeof type, &type, NULL));
    REQUIRE(status == CL_COMPLETE && type == CL_COMMAND_READ_BUFFER);
    sem_post(semaphore);
}

static void CL_CALLBACK free_array(cl_mem buffer, void *array) {
    (void)buffer;
    free(array);
}

int main(void) {
    Case c = host_open();
    cl_command_queue second = host_queue(&c, CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE);
    cl_mem buffer = host_ramp(&c, N);
    cl_int status, *values = malloc(BYTES);
    cl_event read;

    OK(clEnqueueReadBuffer(c.queue, buffer, CL_FALSE, 0, BYTES, values, 0, NULL, &read));
    do OK(clGetEventInfo(read, CL_EVENT_COMMAND_EXECUTION_STATUS, sizeof status, &status, NULL));
    while (status != CL_COMPLETE);
    REQUIRE(values[N / 2]++ == N / 2);
    OK(clReleaseEvent(read));

    sem_t done;
    sem_init(&done, 0, 0);
    OK(clEnqueueReadBuffer(c.queue, buffer, CL_FALSE, 0, BYTES, values, 0, NULL, &read));
    OK(clSetEventCallback(read, CL_COMPLETE, post, &done));
    OK(clReleaseEvent(read));
    sem_wait(&done);
    REQUIRE(values[N / 2]++ == N / 2);

    OK(clEnqueueReadBuffer(c.queue, buffer, CL_FALSE, 0, BYTES, values, 0, NULL, &read));
    OK(clEnqueueMarkerWithWaitList(second, 1, &read, NULL));
    OK(clFinish(second));
    REQUIRE(values[N / 2] == N / 2);
    OK(clReleaseEvent(read));

    cl_event go = clCreateUserEvent(c.context, &status);
    cl_int zero = 0;
    OK(clEnqueueWriteBuffer(second, buffer, CL_FALSE, 0, BYTES, values, 1, &go, NULL));
    OK(clEnqueueFillBuffer(c.queue, buffer, &zero, 4, 0, BYTES, NO_EVENTS));
    OK(clFinish(c.queue));
    for (int i = 0; i < N; i++) values[i] = -i;
    OK(clSetUserEventStatus(go, CL_COMPLETE));
    OK(clFinish(second));
    REQUIRE(host_element(&c, buffer, 9) == -9);
    OK(clReleaseEvent(go));

    /* The array belongs to the buffer now, and goes when the copy has finished with both. */
    cl_mem wrapper = clCreateBuffer(c.context, CL_MEM_USE_HOST_PTR, BYTES, values, &status);
    OK(clSetMemObjectDestructorCallback(wrapper, free_array, values));
    OK(clEnqueueCopyBuffer(c.queue, wrapper, buffer, 4, 0, BYTES - 4, NO_EVENTS));
    OK(clReleaseMemObject(wrapper));
    REQUIRE(host_element(&c, buffer, 9) == -10);

    OK(clReleaseMemObject(buffer));
    OK(clReleaseCommandQueue(second));
    host_close(&c);
    return 0;
}
