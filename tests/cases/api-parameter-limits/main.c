/* Calls that go beyond what the device's queries promise, and a format that a program tries before another. */
#include "host.h"

// mention: 8200 bytes of parameters, but the device allows 4096

int main(void) {
    Case c = case_open("");
    cl_kernel large = case_kernel(&c, "large");
    cl_mem buffer = host_ramp(&c, 64);
    static char table[8192];
    size_t one = 1, zero[3] = {0}, region[3] = {4, 2, 2};
    OK(clSetKernelArg(large, 0, sizeof buffer, &buffer));
    OK(clSetKernelArg(large, 1, sizeof table, table));
    FAILS(CL_OUT_OF_RESOURCES, clEnqueueNDRangeKernel(c.queue, large, 1, NULL, &one, NULL, NO_EVENTS)); // expect: api-error
    OK(clEnqueueReadBufferRect(c.queue, buffer, CL_TRUE, zero, zero, region, 8, 24, 0, 0, table, NO_EVENTS));
    FAILS(CL_INVALID_VALUE, clEnqueueReadBufferRect(c.queue, buffer, CL_TRUE, zero, zero, region, 8, 20, 0, 0, table, NO_EVENTS)); // expect: api-error

    cl_int status;
    cl_image_format format = {CL_RGBx, CL_UNORM_SHORT_565};
    cl_image_desc rows = {CL_MEM_OBJECT_IMAGE1D_ARRAY, 4, .image_array_size = 2, .image_slice_pitch = 32};
    REFUSES(CL_IMAGE_FORMAT_NOT_SUPPORTED, clCreateImage(c.context, CL_MEM_USE_HOST_PTR, &format, &rows, table, &status)); // expect: api-error
    format.image_channel_order = CL_RGB;
    cl_mem image = clCreateImage(c.context, CL_MEM_USE_HOST_PTR, &format, &rows, table, &status);
    size_t row_pitch;
    OK(clGetImageInfo(image, CL_IMAGE_ROW_PITCH, sizeof row_pitch, &row_pitch, NULL));
    cl_uint sub_groups;
    OK(clGetDeviceInfo(c.device, CL_DEVICE_MAX_NUM_SUB_GROUPS, sizeof sub_groups, &sub_groups, NULL));
    REQUIRE(row_pitch == 8 && sub_groups == 1024 / 4);
    OK(clReleaseMemObject(image) || clReleaseMemObject(buffer) || clReleaseKernel(large));
    case_close(&c);
    return 0;
}
