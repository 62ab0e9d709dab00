//! The platform.

use std::ffi::{c_char, c_void};

use clsan_runtime::{sycl, vendor};
use opencl_sys::*;

use super::{device_info, kernel, queue, spirv, usm};
use crate::opencl::abi::{In, Info, Out, PlatformId, Reply, unknown_query};
use crate::opencl::error::Result;

pub const NAME: &str = "clsan";
pub const PROFILE: &str = "FULL_PROFILE";
pub const VERSION: &str = concat!("OpenCL 3.0 clsan ", env!("CARGO_PKG_VERSION"));

/// The API's extensions, then the device's language extensions.
pub fn extensions() -> impl Iterator<Item = &'static str> {
    let of_api = [
        "cl_khr_icd",
        "cl_khr_create_command_queue",
        "cl_khr_il_program",
        "cl_khr_image2d_from_buffer",
        "cl_intel_unified_shared_memory",
    ];
    // These work for SPIR-V kernels only.
    let for_sycl = ["cl_intel_global_variable_access", "cl_intel_required_subgroup_size"];
    let is_of_language = move |name: &&str| !of_api.contains(name) && vendor::extensions().has(name);
    let of_language = clsan_engine::EXTENSIONS.iter().copied().filter(is_of_language);
    let attributes = device_info::has_intel_attributes().then_some("cl_intel_device_attribute_query");
    of_api
        .into_iter()
        .chain(of_language)
        .chain(sycl::is_in_use().then_some(for_sycl).into_iter().flatten())
        .chain(attributes)
}

pub fn extension_names() -> Info {
    Info::text(extensions().collect::<Vec<_>>().join(" "))
}

pub fn extension_versions() -> Info {
    // Version 2 of the dot products is the one with the queries about acceleration.
    let major = |name| if name == "cl_khr_integer_dot_product" { 2 } else { 1 };
    Info::versions(extensions().map(|name| (name, make_version(major(name), 0, 0))))
}

query!(clGetPlatformInfo(platform: PlatformId) = platform_info);

fn platform_info(platform: PlatformId, name: cl_uint) -> Result<Info> {
    platform.check()?;
    Ok(match name {
        CL_PLATFORM_PROFILE => Info::text(PROFILE),
        CL_PLATFORM_VERSION => Info::text(VERSION),
        CL_PLATFORM_NUMERIC_VERSION => Info::uint(make_version(3, 0, 0)),
        CL_PLATFORM_NAME | CL_PLATFORM_VENDOR => Info::text(NAME),
        CL_PLATFORM_EXTENSIONS => extension_names(),
        CL_PLATFORM_EXTENSIONS_WITH_VERSION => extension_versions(),
        CL_PLATFORM_HOST_TIMER_RESOLUTION => Info::ulong(1),
        CL_PLATFORM_ICD_SUFFIX_KHR => Info::text("CLSAN"),
        _ => return Err(unknown_query(name)),
    })
}

pub extern "C" fn clGetExtensionFunctionAddress(name: In<c_char>) -> *const c_void {
    match name.bytes("func_name").unwrap_or_default().as_slice() {
        b"clIcdGetPlatformIDsKHR" => clGetPlatformIDs as _,
        // ocl-icd asks for this before it has a dispatch table.
        b"clGetPlatformInfo" => clGetPlatformInfo as _,
        b"clCreateCommandQueueWithPropertiesKHR" => queue::clCreateCommandQueueWithProperties as _,
        b"clGetKernelSubGroupInfoKHR" => kernel::clGetKernelSubGroupInfo as _,
        b"clCreateProgramWithILKHR" => spirv::clCreateProgramWithIL as _,
        b"clEnqueueReadGlobalVariableINTEL" => spirv::clEnqueueReadGlobalVariableINTEL as _,
        b"clEnqueueWriteGlobalVariableINTEL" => spirv::clEnqueueWriteGlobalVariableINTEL as _,
        b"clGetDeviceGlobalVariablePointerINTEL" => spirv::clGetDeviceGlobalVariablePointerINTEL as _,
        b"clHostMemAllocINTEL" => usm::clHostMemAllocINTEL as _,
        b"clDeviceMemAllocINTEL" => usm::clDeviceMemAllocINTEL as _,
        b"clSharedMemAllocINTEL" => usm::clSharedMemAllocINTEL as _,
        b"clMemFreeINTEL" => usm::clMemFreeINTEL as _,
        b"clMemBlockingFreeINTEL" => usm::clMemBlockingFreeINTEL as _,
        b"clGetMemAllocInfoINTEL" => usm::clGetMemAllocInfoINTEL as _,
        b"clSetKernelArgMemPointerINTEL" => usm::clSetKernelArgMemPointerINTEL as _,
        b"clEnqueueMemcpyINTEL" => usm::clEnqueueMemcpyINTEL as _,
        b"clEnqueueMemFillINTEL" => usm::clEnqueueMemFillINTEL as _,
        b"clEnqueueMemsetINTEL" => usm::clEnqueueMemsetINTEL as _,
        b"clEnqueueMigrateMemINTEL" => usm::clEnqueueMigrateMemINTEL as _,
        b"clEnqueueMemAdviseINTEL" => usm::clEnqueueMemAdviseINTEL as _,
        _ => std::ptr::null(),
    }
}

pub extern "C" fn clGetExtensionFunctionAddressForPlatform(platform: PlatformId, name: In<c_char>) -> *const c_void {
    if platform == PlatformId::ours() { clGetExtensionFunctionAddress(name) } else { std::ptr::null() }
}

pub extern "C" fn clUnloadCompiler() -> cl_int {
    CL_SUCCESS
}

entry_points! {
    fn clGetPlatformIDs(_, capacity: cl_uint, platforms: Out<PlatformId>, count: Out<cl_uint>) {
        ensure!(platforms.is_null() || capacity > 0, CL_INVALID_VALUE, "`platforms` is given, but `num_entries` is 0");
        ensure!(
            !platforms.is_null() || !count.is_null(),
            CL_INVALID_VALUE,
            "`platforms` and `num_platforms` are both null"
        );
        platforms.set("platforms", PlatformId::ours())?;
        count.set("num_platforms", 1)
    }

    fn clUnloadPlatformCompiler(_, platform: PlatformId) {
        platform.check()
    }
}
