/* Sorts exam scores into ten bins. It works until somebody scores 100. */
#include "../example.h"

int main(void) {
    cl_int scores[] = {42, 67, 88, 91, 73, 100, 55, 79}, bins[10] = {0};
    size_t count = sizeof scores / sizeof *scores;
    start("histogram");
    cl_mem input = clCreateBuffer(context, CL_MEM_COPY_HOST_PTR, sizeof scores, scores, NULL);
    cl_mem output = clCreateBuffer(context, CL_MEM_COPY_HOST_PTR, sizeof bins, bins, NULL);

    clSetKernelArg(kernel, 0, sizeof input, &input);
    clSetKernelArg(kernel, 1, sizeof output, &output);
    clEnqueueNDRangeKernel(queue, kernel, 1, NULL, &count, NULL, 0, NULL, NULL);
    clEnqueueReadBuffer(queue, output, CL_TRUE, 0, sizeof bins, bins, 0, NULL, NULL);

    clReleaseMemObject(input);
    clReleaseMemObject(output);
    stop();
    return bins[9] != 2;
}
