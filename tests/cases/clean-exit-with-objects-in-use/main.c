/* The program calls `exit` while a running function still has its objects. */
#include "host.h"

static void finish(void) { exit(0); }

int main(void) {
    Case c = host_open();
    cl_mem ramp = host_ramp(&c, 4);
    if (host_element(&c, ramp, 3) == 3) finish();
    return 1;
}
