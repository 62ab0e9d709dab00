/* Nothing is released, and nothing is lost: every object can still be reached when the program exits. */
#include <future>
#include <list>
#include <map>
#include <string>
#include <thread>
#include <vector>

#include "host.h"

static cl_command_queue queue;
static std::map<std::string, cl_kernel> kernels;
static std::list<cl_mem> pool;
static void **shared_head;
static thread_local cl_mem scratch;

/* The context and the program have no variable, but the queue and the kernel keep them alive. */
static Case open_library() {
    Case c = case_open("");
    queue = c.queue;
    kernels["increment"] = case_kernel(&c, "increment");
    return c;
}

/* A worker that never ends has a buffer in a local variable. */
static void start_worker(Case *c) {
    static std::promise<void> started;
    std::thread([c] {
        cl_mem volatile own = host_ramp(c, 4);
        started.set_value();
        while (own) std::this_thread::sleep_for(std::chrono::hours(1));
    }).detach();
    started.get_future().wait();
}

int main() {
    Case c = open_library();
    start_worker(&c);
    scratch = host_ramp(&c, 4);
    cl_svm_mem_flags fine = CL_MEM_READ_WRITE | CL_MEM_SVM_FINE_GRAIN_BUFFER;
    shared_head = (void **)clSVMAlloc(c.context, fine, sizeof(void *), 0);
    *shared_head = (char *)clSVMAlloc(c.context, fine, 64, 0) + 16;
    /* The pool stops growing once it is warm. */
    for (int round = 0; round < 80; round++) {
        if (pool.size() < 20) pool.push_back(host_ramp(&c, 4));
        host_launch(queue, kernels["increment"], pool.back(), 0, 4, NULL);
    }
    REQUIRE(host_element(&c, pool.back(), 0) == 61);
    return 0;
}
