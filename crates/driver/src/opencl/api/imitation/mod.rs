//! The answers of the platform and the device that `--imitate` names. A query that its profile lacks keeps clsan's own.

mod queries;
mod shortfalls;

use clsan_profile::Profile;
use clsan_runtime::{openmp, settings, sycl};
use opencl_sys::*;
pub use queries::{device_answer, is_too_new, platform_answer};
pub use shortfalls::name_shortfalls;

/// The extensions of the API that work under a profile, beside those that clsan's own platform lists.
pub const API_EXTENSIONS: [&str; 8] = [
    "cl_amd_device_attribute_query",
    "cl_intel_device_attribute_query",
    "cl_khr_device_uuid",
    "cl_khr_pci_bus_info",
    "cl_nv_compiler_options",
    "cl_nv_create_buffer",
    "cl_nv_device_attribute_query",
    "cl_khr_extended_versioning",
];

/// The profile, if all of it applies. The runtimes of SYCL and OpenMP need OpenCL 3.0, SPIR-V and USM, refuse some
/// vendors' platforms by name, and send machine code to a GPU that they know. So they see only a part of it.
pub fn whole_profile() -> Option<&'static Profile> {
    settings().profile.as_deref().filter(|_| !sycl::is_in_use() && !openmp::is_in_use())
}

/// Those of clsan's bits for a query that the imitated device has too.
pub fn shared_bits(query: &str, own: u64) -> u64 {
    own & whole_profile().and_then(|profile| profile.device.number(query)).unwrap_or(own)
}

pub fn svm_capabilities() -> u64 {
    let is_too_old = whole_profile().is_some_and(|profile| profile.version() < (2, 0));
    let own = if is_too_old { 0 } else { CL_DEVICE_SVM_COARSE_GRAIN_BUFFER | CL_DEVICE_SVM_FINE_GRAIN_BUFFER };
    shared_bits("CL_DEVICE_SVM_CAPABILITIES", own)
}

pub fn takes_spirv() -> bool {
    whole_profile().is_none_or(|profile| match profile.device.text("CL_DEVICE_IL_VERSION") {
        Some(versions) => versions.contains("SPIR-V"),
        None => profile.has_extension("cl_khr_il_program"),
    })
}

/// In pixels, for a 2D image that is made from a buffer.
pub fn image_pitch_alignment() -> usize {
    let stated = whole_profile().and_then(|profile| profile.device.number("CL_DEVICE_IMAGE_PITCH_ALIGNMENT"));
    stated.unwrap_or(1).clamp(1, 1 << 16) as usize
}
