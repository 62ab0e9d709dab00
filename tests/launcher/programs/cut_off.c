/* Cuts itself off in the way that its argument names, and then overruns a buffer. */
#include <sys/resource.h>
#include <unistd.h>

#include "case.h"

int main(int count, char **words) {
    cl_platform_id platform;
    cl_device_id device;
    const char *source = "kernel void k(global int *a) { a[get_global_id(0)] = 1; }";
    size_t global = 5;
    OK(clGetPlatformIDs(1, &platform, NULL));
    OK(clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 1, &device, NULL));
    cl_context context = clCreateContext(NULL, 1, &device, NULL, NULL, NULL);
    cl_command_queue queue = clCreateCommandQueue(context, device, 0, NULL);
    cl_program program = clCreateProgramWithSource(context, 1, &source, NULL, NULL);
    OK(clBuildProgram(program, 0, NULL, NULL, NULL, NULL));
    cl_kernel kernel = clCreateKernel(program, "k", NULL);
    cl_mem buffer = clCreateBuffer(context, CL_MEM_READ_WRITE, 4 * sizeof(cl_int), NULL, NULL);
    OK(clSetKernelArg(kernel, 0, sizeof buffer, &buffer));

#define WAY(name) if (count > 1 && !strcmp(words[1], name))
    WAY("descriptors") REQUIRE(setrlimit(RLIMIT_NOFILE, &(struct rlimit){0, 0}) == 0);
    WAY("environment") clearenv();
    WAY("directory") REQUIRE(system("rm -r \"$CLSAN_CHANNEL\"") == 0);
    /* Only root can do this. */
    WAY("jail") REQUIRE(geteuid() != 0 || (chroot(".") == 0 && setuid(65534) == 0));

    OK(clEnqueueNDRangeKernel(queue, kernel, 1, NULL, &global, NULL, 0, NULL, NULL));
    OK(clFinish(queue));
    _exit(0);
}
