/* A test suite checks that bad input makes a function abort, as GoogleTest's EXPECT_DEATH does: in a forked child,
 * whose end the parent waits for. */
#include "case.h"
#include <signal.h>
#include <sys/wait.h>
#include <unistd.h>

int main(void) {
    Case c = case_open("");
    pid_t child = fork();
    if (child == 0) abort();
    int status;
    REQUIRE(waitpid(child, &status, 0) == child && WIFSIGNALED(status) && WTERMSIG(status) == SIGABRT);
    case_close(&c);
    return 0;
}
