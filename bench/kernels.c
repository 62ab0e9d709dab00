// Times the kernels of kernels.cl or hard.cl on the first device. Usage: kernels FILE SCALE [NAME...]
#include "case.h"
#include "workloads.h"

static void measure(Case *c, Workload workload, double scale) {
    Inputs inputs = make_inputs(workload, scale);
    size_t bytes = inputs.count * sizeof(float);
    cl_kernel kernel = case_kernel(c, workload.name);
    const void *contents[] = {inputs.floats, inputs.floats, inputs.indices};
    cl_mem buffers[3];
    for (int i = 0; i < 3; i++) {
        buffers[i] = case_buffer(c, CL_MEM_READ_WRITE, bytes, contents[i]);
        OK(clSetKernelArg(kernel, i, sizeof buffers[i], &buffers[i]));
    }
    OK(clSetKernelArg(kernel, 3, sizeof inputs.n, &inputs.n));

    double best = INFINITY;
    for (int run = 0; run < RUNS; run++) {
        double start = now();
        OK(clEnqueueNDRangeKernel(c->queue, kernel, 2, NULL, inputs.global_size, inputs.local_size, 0, NULL, NULL));
        OK(clFinish(c->queue));
        best = fmin(best, now() - start);
    }
    OK(clEnqueueReadBuffer(c->queue, buffers[1], CL_TRUE, 0, bytes, inputs.floats, 0, NULL, NULL));
    print_and_free(workload, best, inputs);

    for (int i = 0; i < 3; i++) OK(clReleaseMemObject(buffers[i]));
    OK(clReleaseKernel(kernel));
}

int main(int count, char **words) {
    REQUIRE(count > 2 && atof(words[2]) >= 1);
    Case c = case_open_file(words[1], "");
    int is_hard = !strcmp(words[1], "hard.cl");
    const Workload *workloads = is_hard ? HARD_WORKLOADS : WORKLOADS;
    for (size_t i = 0; i < (is_hard ? sizeof HARD_WORKLOADS : sizeof WORKLOADS) / sizeof(Workload); i++) {
        int is_wanted = count == 3;
        for (int word = 3; word < count; word++) is_wanted |= !strcmp(words[word], workloads[i].name);
        if (is_wanted) measure(&c, workloads[i], atof(words[2]));
    }
    case_close(&c);
}
