/* Correct: small variables are in several commands at once, in order, and their neighbours are in use meanwhile. */
#include "host.h"

int main(void) {
    Case c = host_open();
    cl_mem from = host_ramp(&c, 64), to = host_ramp(&c, 64);
    struct {
        char name[4];
        cl_int relay[32], neighbour, constant;
    } small = {"abc", {0}, 0, 5};
    for (int round = 0; round < 20; round++) {
        small.constant = 5;
        OK(clEnqueueWriteBuffer(c.queue, to, CL_FALSE, 0, 4, &small.constant, NO_EVENTS));
        OK(clEnqueueReadBuffer(c.queue, from, CL_FALSE, 4 * round, 128, small.relay, NO_EVENTS));
        OK(clEnqueueWriteBuffer(c.queue, to, CL_FALSE, 4, 128, small.relay, NO_EVENTS));
        small.neighbour += strlen(small.name) + small.constant;
        if (round % 2) REQUIRE(host_element(&c, to, 1) == round);
    }
    REQUIRE(small.neighbour == 160 && small.relay[31] == 50);
    OK(clReleaseMemObject(from));
    OK(clReleaseMemObject(to));
    host_close(&c);
    return 0;
}
