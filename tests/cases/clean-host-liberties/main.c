/* Correct: idioms that come close to what the host checks report. */
#include "host.h"

#include <malloc.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <unistd.h>

// cc: -fno-builtin

static void fills_all_that_malloc_gave(Case *c, cl_mem buffer) {
    cl_int *values = malloc(100);
    OK(clEnqueueReadBuffer(c->queue, buffer, CL_TRUE, 0, malloc_usable_size(values), values, NO_EVENTS));
    REQUIRE(values[24] == 24);
    free(values);
}

static void maps_memory_where_blocks_were(Case *c, cl_mem buffer) {
    for (size_t bytes = 1 << 20; bytes < 2 << 20; bytes += 1 << 16) {
        void *volatile block = malloc(bytes);
        free(block);
        char *own = mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
        OK(clEnqueueReadBuffer(c->queue, buffer, CL_TRUE, 0, 64, own + 16, NO_EVENTS));
        REQUIRE(own[20] == 1);
        munmap(own, bytes);
    }
}

static void uses_strings_beside_a_transfer(Case *c, cl_mem buffer) {
    struct {
        char name[12];
        cl_int values[4];
    } record = {"hello world", {0}};
    char copy[12];
    OK(clEnqueueReadBuffer(c->queue, buffer, CL_FALSE, 0, sizeof record.values, record.values, NO_EVENTS));
    memcpy(copy, record.name, strlen(record.name) + 1);
    REQUIRE(memcmp(record.name, copy, sizeof copy) == 0);
    OK(clFinish(c->queue));
}

static void sends_the_half_that_a_kernel_leaves_alone(Case *c, cl_kernel twice) {
    int sockets[2];
    REQUIRE(socketpair(AF_UNIX, SOCK_STREAM, 0, sockets) == 0);
    cl_int *values = clSVMAlloc(c->context, CL_MEM_SVM_FINE_GRAIN_BUFFER, 16384, 0);
    memset(values, 0, 16384);
    size_t half = 2048;
    OK(clSetKernelArgSVMPointer(twice, 0, values));
    OK(clEnqueueNDRangeKernel(c->queue, twice, 1, NULL, &half, NULL, NO_EVENTS));
    REQUIRE(send(sockets[0], values + half, 400, 0) == 400);
    OK(clEnqueueNDRangeKernel(c->queue, twice, 1, NULL, &half, NULL, NO_EVENTS));
    REQUIRE(recv(sockets[1], values + half, 400, MSG_WAITALL) == 400);
    OK(clFinish(c->queue));
    clSVMFree(c->context, values);
}

static void uses_that_half_with_all_signals_blocked(Case *c, cl_kernel twice) {
    sigset_t all, before;
    sigfillset(&all);
    sigprocmask(SIG_BLOCK, &all, &before);
    cl_int *values = calloc(4096, sizeof *values);
    cl_mem buffer = clCreateBuffer(c->context, CL_MEM_USE_HOST_PTR, 16384, values, NULL);
    host_launch(c->queue, twice, buffer, 0, 2048, NULL);
    values[2500] = 1;
    OK(clFinish(c->queue));
    OK(clReleaseMemObject(buffer));
    free(values);
    sigprocmask(SIG_SETMASK, &before, NULL);
}

static void closes_all_files_during_a_transfer(Case *c, cl_mem buffer) {
    cl_int value;
    int ends[2];
    closefrom(3);
    OK(clEnqueueReadBuffer(c->queue, buffer, CL_FALSE, 0, sizeof value, &value, NO_EVENTS));
    closefrom(3);
    REQUIRE(pipe(ends) == 0);
    OK(clFinish(c->queue));
    REQUIRE(write(ends[1], "x", 1) == 1 && read(ends[0], &value, 1) == 1);
}

static void frees_svm_right_after_unmapping_it(Case *c) {
    cl_int *values = clSVMAlloc(c->context, CL_MEM_READ_WRITE, 100, 0);
    OK(clEnqueueSVMMap(c->queue, CL_TRUE, CL_MAP_WRITE, values, 100, NO_EVENTS));
    values[24] = 1;
    OK(clEnqueueSVMUnmap(c->queue, values, NO_EVENTS));
    clSVMFree(c->context, values);
}

static void copies_mapped_rows_with_their_gaps(Case *c) {
    cl_image_format format = {CL_RGBA, CL_UNORM_INT8};
    cl_image_desc description = {.image_type = CL_MEM_OBJECT_IMAGE2D, .image_width = 16, .image_height = 16};
    cl_mem image = clCreateImage(c->context, CL_MEM_KERNEL_READ_AND_WRITE, &format, &description, NULL, NULL);
    size_t origin[3] = {0, 0, 0}, region[3] = {8, 4, 1}, pitch;
    char *rows = clEnqueueMapImage(c->queue, image, CL_TRUE, CL_MAP_WRITE, origin, region, &pitch, NULL, NO_EVENTS, NULL);
    memset(rows, 0, region[1] * pitch);
    OK(clEnqueueUnmapMemObject(c->queue, image, rows, NO_EVENTS));
    OK(clReleaseMemObject(image));
}

int main(void) {
    Case c = case_open("");
    cl_kernel twice = case_kernel(&c, "twice");
    cl_mem buffer = host_ramp(&c, 64);
    fills_all_that_malloc_gave(&c, buffer);
    maps_memory_where_blocks_were(&c, buffer);
    uses_strings_beside_a_transfer(&c, buffer);
    sends_the_half_that_a_kernel_leaves_alone(&c, twice);
    uses_that_half_with_all_signals_blocked(&c, twice);
    closes_all_files_during_a_transfer(&c, buffer);
    frees_svm_right_after_unmapping_it(&c);
    copies_mapped_rows_with_their_gaps(&c);
    OK(clReleaseMemObject(buffer));
    OK(clReleaseKernel(twice));
    case_close(&c);
    return 0;
}
