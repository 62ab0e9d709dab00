/* The pixels were allocated with three bytes each, and the image takes four, so it crashes now and then.
 * The kernel also swaps x and y, which a square picture hides. */
#include "../example.h"

enum { WIDTH = 64, HEIGHT = 48 };

int main(void) {
#ifdef FIXED
    cl_uchar *pixels = calloc(WIDTH * HEIGHT, 4);
#else
    cl_uchar *pixels = calloc(WIDTH * HEIGHT, 3);
#endif
    size_t range[2] = {WIDTH, HEIGHT};
    cl_image_format format = {CL_RGBA, CL_UNORM_INT8};
    cl_image_desc shape = {.image_type = CL_MEM_OBJECT_IMAGE2D, .image_width = WIDTH, .image_height = HEIGHT};
    start("brightness");
    // expect next: host-overflow
    cl_mem photo = clCreateImage(context, CL_MEM_COPY_HOST_PTR, &format, &shape, pixels, NULL);
    cl_mem output = clCreateBuffer(context, CL_MEM_WRITE_ONLY, WIDTH * HEIGHT * sizeof(cl_float), NULL, NULL);

    clSetKernelArg(kernel, 0, sizeof photo, &photo);
    clSetKernelArg(kernel, 1, sizeof output, &output);
    clEnqueueNDRangeKernel(queue, kernel, 2, NULL, range, NULL, 0, NULL, NULL);
    clFinish(queue);

    clReleaseMemObject(photo);
    clReleaseMemObject(output);
    stop();
    free(pixels);
}
