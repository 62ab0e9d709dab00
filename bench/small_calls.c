/* Times a million small API calls of several sorts, with the allocations that go with them.
 * Usage: small_calls [CALLS [SORT...]] */
#include "../tests/support/host.h"

#include <sys/resource.h>
#include <time.h>

enum { BYTES = 256 };

static Case c;
static cl_mem buffer;
static cl_kernel kernel;

/* Each sort does one round, and says how many calls that made. */
static int heap(void) {
    void *volatile block = malloc(BYTES);
    free(block);
    return 2;
}

static int queries(void) {
    size_t size;
    OK(clGetMemObjectInfo(buffer, CL_MEM_SIZE, sizeof size, &size, NULL));
    OK(clRetainMemObject(buffer));
    OK(clSetKernelArg(kernel, 0, sizeof buffer, &buffer));
    OK(clReleaseMemObject(buffer));
    return 4;
}

static int buffers(void) {
    static size_t round;
    size_t size = 1 + round++ * 37 % 1024;
    void *data = calloc(1, size);
    OK(clReleaseMemObject(case_buffer(&c, CL_MEM_READ_WRITE, size, data)));
    free(data);
    return 4;
}

static int transfers(void) {
    void *data = calloc(1, BYTES);
    cl_event read;
    OK(clEnqueueWriteBuffer(c.queue, buffer, CL_TRUE, 0, BYTES, data, NO_EVENTS));
    OK(clEnqueueReadBuffer(c.queue, buffer, CL_FALSE, 0, BYTES, data, 0, NULL, &read));
    OK(clWaitForEvents(1, &read));
    OK(clReleaseEvent(read));
    free(data);
    return 6;
}

static int maps(void) {
    char *view = clEnqueueMapBuffer(c.queue, buffer, CL_TRUE, CL_MAP_WRITE, 0, BYTES, NO_EVENTS, NULL);
    view[0] = 0;
    OK(clEnqueueUnmapMemObject(c.queue, buffer, view, NO_EVENTS));
    return 2;
}

static int launches(void) {
    size_t global = BYTES / sizeof(cl_int);
    OK(clSetKernelArg(kernel, 0, sizeof buffer, &buffer));
    OK(clEnqueueNDRangeKernel(c.queue, kernel, 1, NULL, &global, NULL, NO_EVENTS));
    OK(clFinish(c.queue));
    return 3;
}

static int mixed(void) {
    return heap() + queries() + buffers() + transfers() + maps() + launches();
}

static double now(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return time.tv_sec + time.tv_nsec / 1e9;
}

int main(int count, char **words) {
    long calls = count > 1 ? atol(words[1]) : 1000000;
    const char *source = "kernel void increment(global int *values) { values[get_global_id(0)] += 1; }";
    c = host_open();
    c.program = clCreateProgramWithSource(c.context, 1, &source, NULL, NULL);
    OK(clBuildProgram(c.program, 0, NULL, "", NULL, NULL));
    kernel = case_kernel(&c, "increment");
    buffer = host_ramp(&c, BYTES / sizeof(cl_int));
    mixed();

    struct {
        const char *name;
        int (*round)(void);
    } sorts[] = {{"mixed", mixed},         {"heap", heap}, {"queries", queries},  {"buffers", buffers},
                 {"transfers", transfers}, {"maps", maps}, {"launches", launches}};
    int known = sizeof sorts / sizeof *sorts, is_chosen = count > 2;
    for (int step = 0; step < (is_chosen ? count - 2 : known); step++) {
        int i = is_chosen ? 0 : step;
        while (is_chosen && strcmp(words[step + 2], sorts[i].name)) REQUIRE(++i < known);
        double start = now();
        for (long made = 0; made < calls;) made += sorts[i].round();
        OK(clFinish(c.queue));
        struct rusage usage;
        getrusage(RUSAGE_SELF, &usage);
        printf("%-10s %7.3f s, peak %ld MiB\n", sorts[i].name, now() - start, usage.ru_maxrss >> 10);
    }
    OK(clReleaseKernel(kernel));
    OK(clReleaseMemObject(buffer));
    case_close(&c);
    return 0;
}
