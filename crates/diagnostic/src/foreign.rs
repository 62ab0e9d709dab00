//! Which files are the user's own, and which a runtime's.

/// Parts of the paths of sources that came with a compiler, a runtime or a binding.
const FOREIGN_DIRECTORIES: &str = "/usr/include/ /usr/lib/ /usr/lib64/ /include/c++/ /lib/gcc/ /lib/clang/ /include/sycl/ \
    /CL/sycl/ /include/oneapi/ /hipSYCL/ /include/AdaptiveCpp/ /boost/compute/ /pybind11/ /nanobind/ /libsanitizer/ \
    /site-packages/ /dist-packages/ /lib/python3 /.cargo/registry/ /rustc/ <frozen <pyopencl";

const BINDING_HEADERS: [&str; 3] = ["opencl.hpp", "cl2.hpp", "cl.hpp"];

pub fn is_users_source(path: &str) -> bool {
    !BINDING_HEADERS.contains(&path.rsplit('/').next().unwrap_or(path))
        && !FOREIGN_DIRECTORIES.split(' ').any(|part| path.contains(part))
}

/// DPC++'s runtime, or AdaptiveCpp's OpenCL back end.
pub fn is_sycl_runtime(module: &str) -> bool {
    let name = module.rsplit('/').next().unwrap_or(module);
    ["libsycl.so", "libsycl-preview.so", "librt-backend-ocl"].iter().any(|start| name.starts_with(start))
}

#[test]
fn tells_the_users_files_from_the_rest() {
    assert!(is_users_source("/home/a/sycl/main.cpp") && is_users_source("/usr/src/app/main.c"));
    assert!(!is_users_source("/home/a/vendor/opencl.hpp") && !is_users_source("/opt/x/include/sycl/queue.hpp"));
}
