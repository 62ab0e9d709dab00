/* Buffers, sub-buffers, rectangles, fills and maps move the right bytes. */
#include "host.h"

int main(void) {
    Case c = host_open();
    cl_int status, host[64], pattern[2] = {-1, -2};
    for (int i = 0; i < 64; i++) host[i] = i;
    cl_mem whole = clCreateBuffer(c.context, CL_MEM_USE_HOST_PTR | CL_MEM_HOST_READ_ONLY, sizeof host, host, &status);
    cl_mem part = clCreateSubBuffer(whole, CL_MEM_READ_ONLY, CL_BUFFER_CREATE_TYPE_REGION, &(cl_buffer_region){128, 64}, &status);
    OK(status);
    cl_mem_flags flags;
    void *pointer;
    OK(clGetMemObjectInfo(part, CL_MEM_FLAGS, sizeof flags, &flags, NULL));
    OK(clGetMemObjectInfo(part, CL_MEM_HOST_PTR, sizeof pointer, &pointer, NULL));
    REQUIRE(flags == (CL_MEM_READ_ONLY | CL_MEM_USE_HOST_PTR | CL_MEM_HOST_READ_ONLY) && pointer == host + 32);

    /* Host memory behind a buffer is kept in step both ways. */
    OK(clEnqueueFillBuffer(c.queue, part, pattern, sizeof pattern, 8, 16, NO_EVENTS));
    OK(clEnqueueReadBuffer(c.queue, whole, CL_TRUE, 0, sizeof host, host, NO_EVENTS));
    REQUIRE(host[33] == 33 && host[34] == -1 && host[37] == -2 && host[38] == 38);
    host[32] = 99;
    REQUIRE(host_element(&c, part, 0) == 99);
    cl_uint maps;
    REQUIRE(clEnqueueMapBuffer(c.queue, part, CL_TRUE, CL_MAP_READ, 4, 4, NO_EVENTS, &status) == host + 33);
    OK(clGetMemObjectInfo(part, CL_MEM_MAP_COUNT, sizeof maps, &maps, NULL));
    REQUIRE(maps == 1);
    OK(clEnqueueUnmapMemObject(c.queue, part, host + 33, NO_EVENTS));

    cl_mem cube = host_ramp(&c, 64);
    cl_int corner[2][2][2];
    size_t inside[3] = {4, 1, 2}, zero[3] = {0}, region[3] = {8, 2, 2};
    OK(clEnqueueReadBufferRect(c.queue, cube, CL_TRUE, inside, zero, region, 16, 64, 0, 0, corner, NO_EVENTS));
    REQUIRE(corner[0][0][0] == 37 && corner[0][1][0] == 41 && corner[1][1][1] == 58);
    OK(clEnqueueWriteBufferRect(c.queue, cube, CL_TRUE, zero, zero, region, 16, 64, 0, 0, corner, NO_EVENTS));
    REQUIRE(host_element(&c, cube, 21) == 58 && host_element(&c, cube, 22) == 22);
    OK(clEnqueueCopyBuffer(c.queue, cube, cube, 0, 252, 4, NO_EVENTS));
    OK(clEnqueueMigrateMemObjects(c.queue, 1, &cube, CL_MIGRATE_MEM_OBJECT_HOST, NO_EVENTS));
    REQUIRE(host_element(&c, cube, 63) == 37);

    OK(clReleaseMemObject(cube));
    OK(clReleaseMemObject(part));
    OK(clReleaseMemObject(whole));
    host_close(&c);
    return 0;
}
