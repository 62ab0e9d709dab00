// Reads 400 bytes into arrays of several kinds. Those named `small` hold 40.
#include <array>

#include "case.h"

static cl_command_queue queue;
static cl_mem buffer;
#define READ(to) OK(clEnqueueReadBuffer(queue, buffer, CL_TRUE, 0, 400, to, 0, nullptr, nullptr))

namespace store {
int small_static[10], large_static[10][10];
}

__attribute__((noinline)) static void read_into(void *to) {
    READ(to);
}

__attribute__((noinline)) static void scopes(int count) {
    if (count > 0) {
        int small_scoped[10];
        READ(small_scoped);
    }
    {
        int large_scoped[100];
        READ(large_scoped);
    }
}

__attribute__((noinline)) static void aligned() {
    alignas(64) std::array<int, 10> small_aligned;
    alignas(64) std::array<int, 100> large_aligned;
    READ(small_aligned.data());
    READ(large_aligned.data());
}

int main(int count, char **) {
    cl_context context = clCreateContextFromType(nullptr, CL_DEVICE_TYPE_DEFAULT, nullptr, nullptr, nullptr);
    cl_device_id device;
    OK(clGetContextInfo(context, CL_CONTEXT_DEVICES, sizeof device, &device, nullptr));
    queue = clCreateCommandQueue(context, device, 0, nullptr);
    buffer = clCreateBuffer(context, CL_MEM_COPY_HOST_PTR, 400, store::large_static, nullptr);

    READ(store::small_static);
    READ(store::large_static);
    int small_in_caller[10], large_in_caller[100];
    read_into(small_in_caller);
    read_into(large_in_caller);
    scopes(count);
    aligned();

    OK(clReleaseMemObject(buffer));
    OK(clReleaseCommandQueue(queue));
    OK(clReleaseContext(context));
}
