/* The host fills a small block of text, a large block and an image, and leaves one element of each out. */
#include "host.h"

#ifdef FIXED
enum { SKIPPED = -1 };
#else
enum { SKIPPED = 37 };
#endif
enum { LARGE = 64 << 20, COUNT = 64 };

int main(void) {
    Case c = case_open("");
    cl_kernel kernels[] = {case_kernel(&c, "letters"), case_kernel(&c, "numbers"), case_kernel(&c, "pixels")};
    char *text = clSVMAlloc(c.context, CL_MEM_SVM_FINE_GRAIN_BUFFER, COUNT, 0);
    cl_int *large = clSVMAlloc(c.context, CL_MEM_SVM_FINE_GRAIN_BUFFER, LARGE, 0);
    cl_int *numbers = large + LARGE / 8;
    cl_image_format format = {CL_R, CL_SIGNED_INT32};
    cl_image_desc description = {.image_type = CL_MEM_OBJECT_IMAGE2D, .image_width = COUNT, .image_height = 2};
    cl_mem image = clCreateImage(c.context, 0, &format, &description, NULL, NULL);
    size_t origin[3] = {0, 1, 0}, region[3] = {COUNT, 1, 1}, pitch, count = COUNT;
    cl_int *row = clEnqueueMapImage(c.queue, image, CL_TRUE, CL_MAP_WRITE, origin, region, &pitch, NULL, NO_EVENTS, NULL);
    for (int i = 0; i < COUNT; i++)
        if (i != SKIPPED) text[i] = 'a', numbers[i] = row[i] = 1000 * i;
    OK(clEnqueueUnmapMemObject(c.queue, image, row, NO_EVENTS));

    cl_mem total = host_ramp(&c, 1);
    OK(clSetKernelArgSVMPointer(kernels[0], 1, text));
    OK(clSetKernelArgSVMPointer(kernels[1], 1, numbers));
    OK(clSetKernelArg(kernels[2], 1, sizeof image, &image));
    for (int i = 0; i < 3; i++) {
        host_launch(c.queue, kernels[i], total, 0, count, NULL);
        OK(clReleaseKernel(kernels[i]));
    }
    OK(clFinish(c.queue));
    clSVMFree(c.context, text);
    clSVMFree(c.context, large);
    OK(clReleaseMemObject(image));
    OK(clReleaseMemObject(total));
    case_close(&c);
    return 0;
}
