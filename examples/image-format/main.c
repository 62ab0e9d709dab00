/* A decoder gives three bytes a pixel, and the program hands them over as they are. OpenCL has no such image. */
#include "../example.h"

enum { WIDTH = 2, HEIGHT = 1 };

int main(void) {
    cl_uchar decoded[WIDTH * HEIGHT * 3] = {10, 20, 30, 40, 50, 60};
#ifdef FIXED
    cl_uchar pixels[WIDTH * HEIGHT * 4] = {0};
    for (size_t i = 0; i < sizeof decoded; i++) pixels[i / 3 * 4 + i % 3] = decoded[i];
    cl_image_format format = {CL_RGBA, CL_UNSIGNED_INT8};
#else
    cl_uchar *pixels = decoded;
    cl_image_format format = {CL_RGB, CL_UNSIGNED_INT8};
#endif
    cl_image_desc shape = {.image_type = CL_MEM_OBJECT_IMAGE2D, .image_width = WIDTH, .image_height = HEIGHT};
    start("red");
    // expect next: image-format
    cl_mem photo = clCreateImage(context, CL_MEM_COPY_HOST_PTR, &format, &shape, pixels, NULL);
    if (!photo) return 2;

    cl_uint red;
    size_t count = 1;
    cl_mem output = clCreateBuffer(context, CL_MEM_WRITE_ONLY, sizeof red, NULL, NULL);
    clSetKernelArg(kernel, 0, sizeof photo, &photo);
    clSetKernelArg(kernel, 1, sizeof output, &output);
    clEnqueueNDRangeKernel(queue, kernel, 1, NULL, &count, NULL, 0, NULL, NULL);
    clEnqueueReadBuffer(queue, output, CL_TRUE, 0, sizeof red, &red, 0, NULL, NULL);

    clReleaseMemObject(photo);
    clReleaseMemObject(output);
    stop();
    return red != 40;
}
