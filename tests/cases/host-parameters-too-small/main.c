/* Three calls are told that a variable is larger than it is. */
#include "host.h"

#ifdef FIXED
typedef size_t Narrow;
enum { AXES = 3 };
#else
typedef unsigned Narrow;
enum { AXES = 2 };
#endif

int main(void) {
    Case c = case_open("");
    Narrow most;
    OK(clGetDeviceInfo(c.device, CL_DEVICE_MAX_WORK_GROUP_SIZE, sizeof(size_t), &most, NULL)); // expect: host-overflow
    REQUIRE(most == 1024);

    cl_kernel kernel = case_kernel(&c, "nothing");
    OK(clSetKernelArg(kernel, 0, sizeof(cl_ulong), &most)); // expect: host-overflow

    cl_image_format format = {CL_R, CL_FLOAT};
    cl_image_desc description = {.image_type = CL_MEM_OBJECT_IMAGE2D, .image_width = 2, .image_height = 2};
    cl_mem image = clCreateImage(c.context, CL_MEM_READ_WRITE, &format, &description, NULL, NULL);
    size_t origin[AXES] = {0}, region[] = {2, 2, 1};
    float pixels[4] = {0};
    OK(clEnqueueWriteImage(c.queue, image, CL_TRUE, origin, region, 0, 0, pixels, NO_EVENTS)); // expect: host-overflow
    OK(clReleaseMemObject(image));
    OK(clReleaseKernel(kernel));
    case_close(&c);
    return 0;
}
