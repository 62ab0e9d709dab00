// cc: --target=i686-pc-windows-msvc
#define CL_TARGET_OPENCL_VERSION 300
#include <CL/cl.h>
#include <stdio.h>
#include <windows.h>

typedef struct {
    uint64_t seed;
#ifdef FIXED
    cl_long steps;
#else
    long steps;
#endif
    cl_uint flags;
} Walk;

int main(void) {
    HANDLE console = GetStdHandle(STD_OUTPUT_HANDLE);
    printf("%zu\n", sizeof(Walk));
}
