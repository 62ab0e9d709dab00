// Dies in the way that its argument names.
#include <setjmp.h>
#include <signal.h>
#include <unistd.h>

#include <string>
#include <thread>
#include <vector>

#define CL_TARGET_OPENCL_VERSION 300
#include <CL/cl.h>

static sigjmp_buf recovered;
static int *volatile nowhere;

static int descend(int depth) { return depth < 0 ? 0 : descend(depth + 1) + 1; }
static void in_thread() { *nowhere = 1; }

int main(int, char **arguments) {
    std::string way = arguments[1];
    cl_context context = clCreateContextFromType(nullptr, CL_DEVICE_TYPE_DEFAULT, nullptr, nullptr, nullptr);
    cl_mem buffer = clCreateBuffer(context, CL_MEM_READ_WRITE, 64, nullptr, nullptr);

    if (way == "recursion") descend(0);
    if (way == "thread") std::thread(in_thread).join();
    if (way == "exception") std::vector<int>().at(3) = 1;
    if (way == "division") return 12 / (way.size() - 8);
    if (way == "in-call") clGetMemObjectInfo(buffer, CL_MEM_SIZE, sizeof(size_t), (void *)0x10000, nullptr);
    if (way == "gives-up") signal(SIGSEGV, [](int) { write(2, "own handler\n", 12), abort(); }), *nowhere = 2;
    if (way == "recovers") {
        signal(SIGSEGV, [](int) { siglongjmp(recovered, 1); });
        if (!sigsetjmp(recovered, 1)) *nowhere = 3;
    }
    clReleaseMemObject(buffer);
    clReleaseContext(context);
}
