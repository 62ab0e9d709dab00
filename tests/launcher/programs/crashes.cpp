// Dies in the way that its argument names.
#include <setjmp.h>
#include <signal.h>
#include <sys/mman.h>
#include <unistd.h>

#include <string>
#include <thread>
#include <vector>

#define CL_TARGET_OPENCL_VERSION 300
#include <CL/cl.h>

static sigjmp_buf recovered;
static int *volatile nowhere;

static int descend(int depth) { return depth < 0 ? 0 : descend(depth + 1) + 1; }
static void give_up(int) { write(2, "own handler\n", 12), abort(); }
static void in_thread() { *nowhere = 1; }

int main(int, char **arguments) {
    std::string way = arguments[1];
    auto unreadable = (const char *)mmap(nullptr, 4096, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (way == "early-handler") signal(SIGSEGV, give_up);
    cl_context context = clCreateContextFromType(nullptr, CL_DEVICE_TYPE_DEFAULT, nullptr, nullptr, nullptr);
    cl_mem buffer = clCreateBuffer(context, CL_MEM_READ_WRITE, 64, nullptr, nullptr);

    if (way == "recursion") descend(0);
    if (way == "thread") std::thread(in_thread).join();
    if (way == "exception") std::vector<int>().at(3) = 1;
    if (way == "division") return 12 / (way.size() - 8);
    if (way == "in-call") clCreateProgramWithSource(context, 1, &unreadable, nullptr, nullptr);
    if (way == "late-handler") signal(SIGSEGV, give_up);
    if (way == "late-handler" || way == "early-handler") *nowhere = 2;
    if (way == "recovers") {
        signal(SIGSEGV, [](int) { siglongjmp(recovered, 1); });
        if (!sigsetjmp(recovered, 1)) *nowhere = 3;
    }
    clReleaseMemObject(buffer);
    clReleaseContext(context);
}
