/* Images of each shape keep their pixels apart, whatever the pitches. */
#include "host.h"

static const cl_image_format FORMAT = {CL_RGBA, CL_UNSIGNED_INT8};

static size_t info(cl_mem image, cl_image_info name) {
    size_t value;
    OK(clGetImageInfo(image, name, sizeof value, &value, NULL));
    return value;
}

static cl_uint pixel(Case *c, cl_mem image, size_t x, size_t y, size_t z) {
    cl_uint value;
    OK(clEnqueueReadImage(c->queue, image, CL_TRUE, (size_t[]){x, y, z}, (size_t[]){1, 1, 1}, 0, 0, &value, NO_EVENTS));
    return value;
}

int main(void) {
    Case c = host_open();
    cl_int status;
    cl_uint host[96];
    for (cl_uint i = 0; i < 96; i++) host[i] = i;
    cl_image_desc box = {CL_MEM_OBJECT_IMAGE3D, 3, 4, 3, .image_row_pitch = 20, .image_slice_pitch = 120};
    cl_mem volume = clCreateImage(c.context, CL_MEM_COPY_HOST_PTR, &FORMAT, &box, host, &status);
    OK(status);
    REQUIRE(pixel(&c, volume, 2, 3, 2) == 77 && info(volume, CL_IMAGE_DEPTH) == 3);

    cl_image_desc rows = {CL_MEM_OBJECT_IMAGE1D_ARRAY, 4, .image_array_size = 5, .image_slice_pitch = 32};
    cl_mem layers = clCreateImage(c.context, CL_MEM_USE_HOST_PTR, &FORMAT, &rows, host, &status);
    OK(status);
    REQUIRE(pixel(&c, layers, 3, 4, 0) == 35 && info(layers, CL_IMAGE_ARRAY_SIZE) == 5 && info(layers, CL_IMAGE_HEIGHT) == 0);

    cl_mem buffer = host_ramp(&c, 64);
    cl_image_desc over = {CL_MEM_OBJECT_IMAGE2D, 6, 8, .image_row_pitch = 32, .buffer = buffer};
    cl_mem plane = clCreateImage(c.context, 0, &FORMAT, &over, NULL, &status);
    OK(status);
    size_t zero[3] = {0}, at[3] = {1, 2, 0}, region[3] = {2, 2, 1}, row_pitch;
    OK(clEnqueueFillImage(c.queue, plane, (cl_uint[]){1, 2, 3, 4}, at, region, NO_EVENTS));
    REQUIRE(host_element(&c, buffer, 26) == 0x04030201 && host_element(&c, buffer, 27) == 27);

    OK(clEnqueueCopyImage(c.queue, volume, plane, at, zero, region, NO_EVENTS));
    cl_uint *view = clEnqueueMapImage(c.queue, plane, CL_TRUE, CL_MAP_WRITE, zero, region, &row_pitch, NULL, NO_EVENTS, &status);
    OK(status);
    REQUIRE(view[0] == 11 && view[row_pitch / 4 + 1] == 17);
    view[row_pitch / 4] = 500;
    OK(clEnqueueUnmapMemObject(c.queue, plane, view, NO_EVENTS));
    REQUIRE(pixel(&c, plane, 0, 1, 0) == 500);

    OK(clEnqueueCopyImageToBuffer(c.queue, volume, buffer, at, region, 240, NO_EVENTS));
    OK(clEnqueueCopyBufferToImage(c.queue, buffer, layers, 240, zero, (size_t[]){4, 1, 1}, NO_EVENTS));
    REQUIRE(pixel(&c, layers, 2, 0, 0) == 16 && host[3] == 17);

    cl_mem all[] = {volume, layers, plane, buffer};
    for (int i = 0; i < 4; i++) OK(clReleaseMemObject(all[i]));
    host_close(&c);
    return 0;
}
