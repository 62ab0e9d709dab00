// Each way in which the host can give a kernel numbers of another type, or take them back as one.
#include "case.h"

#include <vector>

#ifdef FIXED
using Real = float;
using Index = cl_int;
using Single = double;
using Whole = float;
#else
using Real = double;
using Index = cl_long;
using Single = float;
using Whole = int;
#endif

enum { N = 16 };

static Case c;
static cl_mem out;
static Index indices[N];

static void run(const char *name, size_t size, const void *argument) {
    cl_kernel kernel = case_kernel(&c, name);
    OK(clSetKernelArg(kernel, 0, size, argument)); // expect: type-mismatch
    OK(clSetKernelArg(kernel, 1, sizeof out, &out));
    size_t global = N;
    OK(clEnqueueNDRangeKernel(c.queue, kernel, 1, NULL, &global, &global, 0, NULL, NULL));
    OK(clReleaseKernel(kernel));
}

int main() {
    c = case_open("");
    cl_mem in = case_buffer(&c, CL_MEM_READ_ONLY, N * sizeof(double), NULL);
    out = case_buffer(&c, CL_MEM_READ_WRITE, N * sizeof(float), NULL);

    std::vector<Real> weights(N, 0.5);
    OK(clEnqueueWriteBuffer(c.queue, in, CL_TRUE, 0, N * sizeof(Real), weights.data(), 0, NULL, NULL)); // expect: type-mismatch
    run("twice", sizeof in, &in);

    for (int i = 0; i < N; i++) indices[i] = i + 1;
    OK(clEnqueueWriteBuffer(c.queue, in, CL_TRUE, 0, sizeof indices, indices, 0, NULL, NULL)); // expect: type-mismatch
    run("gather", sizeof in, &in);

    auto *mapped = (Single *)clEnqueueMapBuffer(c.queue, in, CL_TRUE, CL_MAP_WRITE, 0, N * sizeof(double), 0, NULL, NULL, NULL);
    for (size_t i = 0; i < N * sizeof(double) / sizeof(Single); i++) mapped[i] = i + 0.5;
    OK(clEnqueueUnmapMemObject(c.queue, in, mapped, 0, NULL, NULL)); // expect: type-mismatch
    run("total", sizeof in, &in);

    Whole one = 1;
    OK(clEnqueueFillBuffer(c.queue, in, &one, sizeof one, 0, N * sizeof one, 0, NULL, NULL)); // expect: type-mismatch
    run("twice", sizeof in, &in);

    Whole factor = 3;
    run("scale", sizeof factor, &factor);

    float step = 3;
    run("scale", sizeof step, &step);
    Real *results = (Real *)malloc(N * sizeof(Real));
    OK(clEnqueueReadBuffer(c.queue, out, CL_TRUE, 0, N * sizeof(float), results, 0, NULL, NULL)); // expect: type-mismatch
    bool is_right = results[1] == 3;
    free(results);

    OK(clReleaseMemObject(in));
    OK(clReleaseMemObject(out));
    case_close(&c);
    REQUIRE(is_right);
}
