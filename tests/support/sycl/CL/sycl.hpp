#define OLD_NAMESPACE
#include <sycl/sycl.hpp>
