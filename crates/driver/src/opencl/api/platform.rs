//! The platform.

use std::ffi::{c_char, c_void};

use clsan_runtime::{sycl, vendor};
use opencl_sys::*;

use super::{device_info, imitation, kernel, memory, queue, spirv, usm};
use crate::opencl::abi::{In, Info, Out, PlatformId, Reply, unknown_query};
use crate::opencl::error::Result;

pub const NAME: &str = "clsan";
pub const PROFILE: &str = "FULL_PROFILE";
pub const VERSION: &str = concat!("OpenCL 3.0 clsan ", env!("CARGO_PKG_VERSION"));

const API_EXTENSIONS: [&str; 5] = [
    "cl_khr_icd",
    "cl_khr_create_command_queue",
    "cl_khr_il_program",
    "cl_khr_image2d_from_buffer",
    "cl_intel_unified_shared_memory",
];

/// Whether clsan honours an extension that an imitated device lists.
fn can_offer(name: &str) -> bool {
    API_EXTENSIONS.contains(&name) || imitation::API_EXTENSIONS.contains(&name) || vendor::extensions().has(name)
}

/// The API's extensions, then the device's language extensions.
pub fn device_extensions() -> Vec<&'static str> {
    if let Some(profile) = imitation::whole_profile() {
        return profile.extensions().into_iter().filter(|name| can_offer(name)).collect();
    }
    // These work for SPIR-V kernels only.
    let for_sycl = ["cl_intel_global_variable_access", "cl_intel_required_subgroup_size"];
    let of_language = clsan_engine::EXTENSIONS.iter().copied().filter(|name| device_info::has(name));
    let attributes = device_info::has_intel_attributes().then_some("cl_intel_device_attribute_query");
    API_EXTENSIONS
        .into_iter()
        .chain(of_language)
        .chain(sycl::is_in_use().then_some(for_sycl).into_iter().flatten())
        .chain(attributes)
        .collect()
}

fn platform_extensions() -> Vec<&'static str> {
    let stated = imitation::whole_profile().and_then(|profile| profile.platform.names("CL_PLATFORM_EXTENSIONS"));
    let mut names = stated.unwrap_or_else(device_extensions);
    names.retain(|name| imitation::whole_profile().is_none() || can_offer(name));
    // Loaders drop a platform that does not list it.
    names.extend((!names.contains(&"cl_khr_icd")).then_some("cl_khr_icd"));
    names
}

pub fn extension_names(names: &[&str]) -> Info {
    Info::text(names.join(" "))
}

pub fn extension_versions(names: &[&str]) -> Info {
    // Version 2 of the dot products is the one with the queries about acceleration.
    let major = |name| if name == "cl_khr_integer_dot_product" { 2 } else { 1 };
    Info::versions(names.iter().map(|&name| (name, make_version(major(name), 0, 0))))
}

/// Tells the user what an imitated device lacks.
pub fn name_shortfalls() {
    imitation::name_shortfalls(can_offer);
}

query!(clGetPlatformInfo(platform: PlatformId) = platform_info);

fn platform_info(platform: PlatformId, name: cl_uint) -> Result<Info> {
    platform.check()?;
    if let Some(imitated) = imitation::platform_answer(name) {
        return Ok(imitated);
    }
    Ok(match name {
        CL_PLATFORM_PROFILE => Info::text(PROFILE),
        CL_PLATFORM_VERSION => Info::text(VERSION),
        CL_PLATFORM_NUMERIC_VERSION => Info::uint(make_version(3, 0, 0)),
        CL_PLATFORM_NAME | CL_PLATFORM_VENDOR => Info::text(NAME),
        CL_PLATFORM_EXTENSIONS => extension_names(&platform_extensions()),
        CL_PLATFORM_EXTENSIONS_WITH_VERSION => extension_versions(&platform_extensions()),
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
        b"clCreateBufferNV" if device_extensions().contains(&"cl_nv_create_buffer") => memory::clCreateBufferNV as _,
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
