/* A handler that is installed after the first OpenCL call, as a vendor's driver does, runs and hides nothing. */
#include "host.h"

#include <signal.h>
#include <unistd.h>

static void say_and_die(int number) {
    REQUIRE(write(STDOUT_FILENO, "the handler ran\n", 16) == 16);
    signal(number, SIG_DFL);
    raise(number);
}

int main(void) {
    Case c = host_open();
    struct sigaction action = {.sa_handler = say_and_die};
    sigaction(SIGSEGV, &action, NULL);
    cl_int *volatile nowhere = NULL;
    nowhere[2] = 1; // expect: host-crash
    host_close(&c);
    return 0;
}
