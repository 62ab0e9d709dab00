/* With an allocator of the program's own, heap arrays go unchecked and the summary says so. The rest is checked. */
#include "host.h"

static _Alignas(4096) char arena[1 << 28];
static _Atomic size_t used;

void *memalign(size_t alignment, size_t size) {
    size_t start = (size_t)arena + (used += size + alignment + 16) - size;
    start -= start % (alignment < 16 ? 16 : alignment);
    ((size_t *)start)[-1] = size;
    return (void *)start;
}
void *malloc(size_t size) { return memalign(16, size); }
void *calloc(size_t count, size_t size) { return memalign(16, count * size); }
void *aligned_alloc(size_t alignment, size_t size) { return memalign(alignment, size); }
int posix_memalign(void **block, size_t alignment, size_t size) { return *block = memalign(alignment, size), 0; }
void free(void *block) { (void)block; }
void *realloc(void *block, size_t size) {
    size_t old = block ? ((size_t *)block)[-1] : 0;
    return memcpy(malloc(size), block ? block : arena, old < size ? old : size);
}

int main(void) {
    Case c = host_open();
    cl_mem buffer = host_ramp(&c, 4096);
    cl_int *values = malloc(16384), local[8];
    OK(clEnqueueReadBuffer(c.queue, buffer, CL_FALSE, 0, 16384, values, NO_EVENTS));
#ifdef FIXED
    OK(clEnqueueReadBuffer(c.queue, buffer, CL_TRUE, 0, 32, local, NO_EVENTS));
#else
    OK(clEnqueueReadBuffer(c.queue, buffer, CL_TRUE, 0, 64, local, NO_EVENTS)); // expect: host-overflow
#endif
    REQUIRE(values[4095] == 4095 && local[7] == 7);
    OK(clReleaseMemObject(buffer));
    host_close(&c);
    return 0;
}
