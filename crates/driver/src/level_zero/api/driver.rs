//! Initialisation, and the driver's properties.

use std::ffi::c_char;

use clsan_runtime::sycl;

use crate::level_zero::abi::{Api, Descriptor, DriverId, In, Out, Properties, check_flags, enumerate, name};
use crate::level_zero::error::Result;
use crate::level_zero::sys::*;

/// The latest version of the API whose core functions are all known here.
const API_VERSION: u32 = version(1, 14);
pub const UUID: Uuid = *b"clsan\0\0\0\0\0\0\0\0\0\0\0";

const GPU: u32 = 1;
const NPU: u32 = 2;

const EXTENSIONS: [&str; 11] = [
    "ZE_extension_float_atomics",
    "ZE_extension_image_copy",
    "ZE_extension_linkonce_odr",
    "ZE_extension_memory_free_policies",
    "ZE_extension_srgb",
    "ZE_extension_subgroups",
    "ZE_experimental_event_pool_counter_based",
    "ZE_experimental_global_offset",
    "ZE_experimental_immediate_command_list_append",
    "ZE_experimental_module_program",
    "ZE_experimental_relaxed_allocation_limits",
];

/// Major, minor and build, in 8, 8 and 16 bits.
fn driver_version() -> u32 {
    let part = |text: &str| text.parse().unwrap_or(0u32);
    part(env!("CARGO_PKG_VERSION_MAJOR")) << 24
        | part(env!("CARGO_PKG_VERSION_MINOR")) << 16
        | part(env!("CARGO_PKG_VERSION_PATCH"))
}

fn list_drivers(api: &Api, count: Out<u32>, drivers: Out<DriverId>) -> Result {
    if sycl::is_caller(api.call()) {
        sycl::note_level_zero();
    }
    enumerate(count, drivers, &[DriverId::ours()])
}

entry_points! {
    fn zeInit(_, flags: u32) {
        check_flags("flags", flags, GPU | NPU)?;
        if flags == NPU { Err(error!(UNINITIALIZED, "the device is a GPU").quiet()) } else { Ok(()) }
    }

    fn zeInitDrivers(api, count: Out<u32>, drivers: Out<DriverId>, descriptor: Descriptor<DriverTypeDesc>) {
        let DriverTypeDesc { flags } = descriptor.get(api)?;
        ensure!(flags != 0, INVALID_ENUMERATION, "`flags` names no type of driver");
        if flags & GPU == 0 { enumerate(count, drivers, &[]) } else { list_drivers(api, count, drivers) }
    }

    fn zeDriverGet(api, count: Out<u32>, drivers: Out<DriverId>) {
        list_drivers(api, count, drivers)
    }

    fn zeDriverGetApiVersion(_, driver: DriverId, version: Out<u32>) {
        driver.check()?;
        version.put("version", API_VERSION)
    }

    fn zeDriverGetProperties(api, driver: DriverId, properties: Properties<DriverProperties>) {
        driver.check()?;
        let chain = properties.set(api, DriverProperties { uuid: UUID, version: driver_version() })?;
        chain.set(FreePolicies { policies: super::memory::FREE_POLICIES })
    }

    fn zeDriverGetIpcProperties(api, driver: DriverId, properties: Properties<IpcProperties>) {
        driver.check()?;
        properties.set(api, IpcProperties { flags: 0 }).map(drop)
    }

    fn zeDriverGetExtensionProperties(_, driver: DriverId, count: Out<u32>, extensions: Out<ExtensionProperties>) {
        driver.check()?;
        let all = EXTENSIONS.map(|text| ExtensionProperties { name: name(text), version: version(1, 0) });
        enumerate(count, extensions, &all)
    }

    /// Makes no finding, because programs probe for a vendor's functions in this way.
    fn zeDriverGetExtensionFunctionAddress(_, driver: DriverId, name: In<c_char>, address: Out<usize>) {
        driver.check()?;
        let name = name.text("name")?;
        address.put("ppFunctionAddress", 0)?;
        Err::<(), _>(error!(INVALID_ARGUMENT, "there is no function `{name}`").quiet())
    }

    fn zeDriverGetLastErrorDescription(_, driver: DriverId, text: Out<*const c_char>) {
        driver.check()?;
        describe_last_error(text)
    }

    fn zerGetLastErrorDescription(_, text: Out<*const c_char>) {
        describe_last_error(text)
    }
}

fn describe_last_error(text: Out<*const c_char>) -> Result {
    text.put("ppString", c"clsan's report gives the cause".as_ptr())
}
