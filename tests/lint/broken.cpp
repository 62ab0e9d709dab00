#include <sycl/sycl.hpp>
#ifndef FIXED
#include "generated.h" // expect: unsupported
#endif
