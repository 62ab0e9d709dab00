/* Every result is wrong, because a float3 takes 16 bytes and three floats take 12. */
#include "../example.h"

typedef struct {
#ifdef FIXED
    cl_float3 position;
#else
    cl_float position[3];
#endif
    cl_float mass;
} Body;

int main(void) {
    Body bodies[16] = {[15] = {.position = {2, 0, 0}, .mass = 3}};
    cl_float moments[16];
    size_t count = 16;
    start("moments");
    cl_mem input = clCreateBuffer(context, CL_MEM_COPY_HOST_PTR, sizeof bodies, bodies, NULL);
    cl_mem output = clCreateBuffer(context, CL_MEM_WRITE_ONLY, sizeof moments, NULL, NULL);

    clSetKernelArg(kernel, 0, sizeof input, &input);
    clSetKernelArg(kernel, 1, sizeof output, &output);
    clEnqueueNDRangeKernel(queue, kernel, 1, NULL, &count, NULL, 0, NULL, NULL);
    clEnqueueReadBuffer(queue, output, CL_TRUE, 0, sizeof moments, moments, 0, NULL, NULL);

    clReleaseMemObject(input);
    clReleaseMemObject(output);
    stop();
    return moments[15] != 6;
}
