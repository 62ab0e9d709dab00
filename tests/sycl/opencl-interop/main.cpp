// A program that calls OpenCL on its default queue gets that back end, although DPC++ would prefer Level Zero.
// environment: ONEAPI_DEVICE_SELECTOR=*:*
// cc: -lOpenCL
#include "sycl_case.hpp"

#include <sycl/backend/opencl.hpp>

int main() {
    sycl::queue queue;
    cl_command_queue native = sycl::get_native<sycl::backend::opencl>(queue);
    REQUIRE(clFinish(native) == CL_SUCCESS && clReleaseCommandQueue(native) == CL_SUCCESS);
}
