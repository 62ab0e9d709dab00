//! The environment variables that make a SYCL runtime use the driver, whichever back end the program was set up for.

use std::process::Command;

const SET: [(&str, &str); 5] = [
    // DPC++ ships with a list that hides every OpenCL device but Intel's.
    ("SYCL_DEVICE_ALLOWLIST", "BackendName:opencl"),
    ("ONEAPI_DEVICE_SELECTOR", "opencl:*"),
    // A rounded range would be launched through a wrapper, whose ids are not the ones that the kernel sees.
    ("SYCL_DISABLE_PARALLEL_FOR_RANGE_ROUNDING", "1"),
    // clsan's binaries have no place in the user's cache.
    ("SYCL_CACHE_PERSISTENT", "0"),
    // AdaptiveCpp always needs its host back end.
    ("ACPP_VISIBILITY_MASK", "omp;ocl"),
];

/// These choose other back ends.
const UNSET: [&str; 3] = ["SYCL_DEVICE_FILTER", "SYCL_BE", "UR_ADAPTERS_FORCE_LOAD"];

pub fn configure(command: &mut Command) {
    command.envs(SET);
    for name in UNSET {
        command.env_remove(name);
    }
}
