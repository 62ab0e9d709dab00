//! Finding devices.

use clsan_profile::Profile;
use clsan_runtime::objects::DeviceType;
use clsan_runtime::{openmp, order, sycl};
use opencl_sys::*;

use super::{imitation, platform};
use crate::opencl::abi::{DeviceId, In, Out, PlatformId};
use crate::opencl::error::Result;

/// A request finds only one device, so that a program which runs on every device runs once.
pub fn of_type(wanted: cl_device_type) -> Result<DeviceType> {
    let known = CL_DEVICE_TYPE_DEFAULT
        | CL_DEVICE_TYPE_CPU
        | CL_DEVICE_TYPE_GPU
        | CL_DEVICE_TYPE_ACCELERATOR
        | CL_DEVICE_TYPE_CUSTOM;
    // Some programs write all 64 bits for CL_DEVICE_TYPE_ALL, which has 32.
    let is_valid = wanted & CL_DEVICE_TYPE_ALL == CL_DEVICE_TYPE_ALL || wanted != 0 && wanted & !known == 0;
    ensure!(is_valid, CL_INVALID_DEVICE_TYPE, "{wanted:#x} is not a device type");
    platform::name_shortfalls();
    // An imitated device has only its own type.
    let is_cpu = imitation::whole_profile().map(Profile::is_cpu);
    let is_wanted = |bit| wanted & (bit | CL_DEVICE_TYPE_DEFAULT) != 0;
    match wanted {
        _ if is_wanted(CL_DEVICE_TYPE_GPU) && is_cpu != Some(true) => Ok(DeviceType::Gpu),
        _ if is_wanted(CL_DEVICE_TYPE_CPU) && is_cpu != Some(false) => Ok(DeviceType::Cpu),
        _ => Err(error!(CL_DEVICE_NOT_FOUND, "there is no device of type {wanted:#x}").quiet()),
    }
}

/// Reads a list of devices, which may be empty. Each must be in `allowed`, the devices of `owner`.
pub fn list(count: cl_uint, devices: In<DeviceId>, allowed: &[DeviceType], owner: &str) -> Result<Vec<DeviceType>> {
    ensure!(
        devices.is_null() == (count == 0),
        CL_INVALID_VALUE,
        "`num_devices` is {count}, and the list of devices is {}",
        nullness(devices.is_null())
    );
    devices.list("devices", count as usize)?.into_iter().map(|device| device.among(allowed, owner)).collect()
}

pub fn nullness(is_null: bool) -> &'static str {
    if is_null { "null" } else { "not null" }
}

entry_points! {
    fn clGetDeviceIDs(
        api, platform: PlatformId, wanted: cl_device_type, capacity: cl_uint, devices: Out<DeviceId>,
        count: Out<cl_uint>,
    ) {
        platform.check()?;
        ensure!(devices.is_null() || capacity > 0, CL_INVALID_VALUE, "`devices` is given, but `num_entries` is 0");
        ensure!(!devices.is_null() || !count.is_null(), CL_INVALID_VALUE, "`devices` and `num_devices` are both null");
        let is_hidden_from_openmp = || openmp::hides_opencl(api.call(), wanted & CL_DEVICE_TYPE_GPU != 0);
        if sycl::is_in_use() && sycl::hides_opencl(api.call()) || is_hidden_from_openmp() {
            count.set("num_devices", 0)?;
            return Err(error!(CL_DEVICE_NOT_FOUND, "the user selected another back end").quiet());
        }
        // A SYCL runtime asks once for all devices, and its selectors choose among them.
        let both = CL_DEVICE_TYPE_GPU | CL_DEVICE_TYPE_CPU;
        if wanted & both == both && sycl::is_in_use() {
            let all = [DeviceType::Gpu, DeviceType::Cpu].map(DeviceId::of);
            count.set("num_devices", all.len() as cl_uint)?;
            return devices.set_all("devices", &all[..all.len().min(capacity as usize)]);
        }
        let device = of_type(wanted);
        count.set("num_devices", device.is_ok().into())?;
        devices.set("devices", DeviceId::of(device?))
    }

    fn clRetainDevice(_, device: DeviceId) {
        device.get().map(drop)
    }

    fn clReleaseDevice(_, device: DeviceId) {
        device.get().map(drop)
    }

    fn clGetHostTimer(_, device: DeviceId, host: Out<u64>) {
        device.get()?;
        ensure!(!host.is_null(), CL_INVALID_VALUE, "`host_timestamp` is null");
        host.set("host_timestamp", order::now())
    }

    fn clGetDeviceAndHostTimer(_, device: DeviceId, on_device: Out<u64>, on_host: Out<u64>) {
        device.get()?;
        ensure!(!on_device.is_null() && !on_host.is_null(), CL_INVALID_VALUE, "a pointer for a timestamp is null");
        let now = order::now();
        on_device.set("device_timestamp", now)?;
        on_host.set("host_timestamp", now)
    }
}
