/* Mistakes with a first block or mapping and with a late one. Each finding has a count of 2. */
#include "host.h"

#ifdef FIXED
enum { EXTRA = 0 };
#else
enum { EXTRA = 1 };
#endif
enum { BLOCKS = 12000 };

static Case c;

static void overruns(int rounds) {
    cl_mem buffer = host_ramp(&c, 1024);
    for (int round = 1; round <= rounds; round++) {
        int extra = round == rounds ? EXTRA : 0;
        cl_int *list = clSVMAlloc(c.context, CL_MEM_SVM_FINE_GRAIN_BUFFER, 80, 0);
        list[19 + extra] = -1;
        clSVMFree(c.context, list); // expect: host-overflow
        volatile cl_int *view = clEnqueueMapBuffer(c.queue, buffer, CL_TRUE, CL_MAP_READ, 0, 4096, NO_EVENTS, NULL);
        (void)view[1023 + extra]; // expect: mapping
        OK(clEnqueueUnmapMemObject(c.queue, buffer, (void *)view, NO_EVENTS));
    }
    OK(clReleaseMemObject(buffer));
}

static void not_mapped(int count) {
    static cl_int *blocks[BLOCKS];
    for (int i = 0; i < count; i++) REQUIRE(blocks[i] = clSVMAlloc(c.context, CL_MEM_READ_WRITE, 16, 0));
    if (EXTRA) *blocks[count - 1] = 1; // expect: mapping
    for (int i = 0; i < count; i++) clSVMFree(c.context, blocks[i]);
}

int main(void) {
    c = host_open();
    for (int is_late = 0; is_late < 2; is_late++) {
        overruns(is_late ? 1000 : 1);
        not_mapped(is_late ? BLOCKS : 1);
    }
    host_close(&c);
    return 0;
}
