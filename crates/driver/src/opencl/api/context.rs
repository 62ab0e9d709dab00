//! Contexts.

use std::ffi::c_void;
use std::sync::Arc;

use clsan_runtime::objects::{Context, DeviceType};
use clsan_runtime::order::callbacks;
use opencl_sys::*;

use super::device;
use crate::opencl::abi::{DeviceId, Id, In, Info, Out, PlatformId, Reply, UserData, unknown_query};
use crate::opencl::error::Result;

/// Fails unless an object, which `what` names, is of the context that the call works in.
pub fn check_same(context: &Arc<Context>, other: &Arc<Context>, what: &str) -> Result {
    ensure!(Arc::ptr_eq(context, other), CL_INVALID_CONTEXT, "the {what} belongs to another context");
    Ok(())
}

fn read_properties(properties: In<isize>) -> Result<Vec<isize>> {
    let properties = properties.properties()?;
    for pair in properties.chunks_exact(2) {
        match pair[0] {
            CL_CONTEXT_PLATFORM => {
                let is_ours = PlatformId::at(pair[1] as usize) == PlatformId::ours();
                ensure!(is_ours, CL_INVALID_PLATFORM, "CL_CONTEXT_PLATFORM is {:#x}, which is not a platform", pair[1]);
            }
            CL_CONTEXT_INTEROP_USER_SYNC => {
                ensure!(matches!(pair[1], 0 | 1), CL_INVALID_PROPERTY, "CL_CONTEXT_INTEROP_USER_SYNC is {}", pair[1]);
            }
            name => return Err(error!(CL_INVALID_PROPERTY, "this platform has no context property {name:#x}")),
        }
    }
    Ok(properties)
}

pub fn device_ids(devices: &[DeviceType]) -> Info {
    Info::list(&devices.iter().copied().map(DeviceId::of).collect::<Vec<_>>())
}

query!(clGetContextInfo(context: Id<Context>) = context_info);

fn context_info(context: Id<Context>, name: cl_uint) -> Result<Info> {
    let context = context.get()?;
    Ok(match name {
        CL_CONTEXT_REFERENCE_COUNT => Info::uint(context.handle.references()),
        CL_CONTEXT_NUM_DEVICES => Info::uint(context.devices.len() as cl_uint),
        CL_CONTEXT_DEVICES => device_ids(&context.devices),
        CL_CONTEXT_PROPERTIES => Info::list(&context.properties),
        _ => return Err(unknown_query(name)),
    })
}

entry_points! {
    fn clCreateContext(
        api, properties: In<isize>, count: cl_uint, devices: In<DeviceId>, notify: *const c_void, data: UserData,
    ) -> Arc<Context> {
        let properties = read_properties(properties)?;
        data.check_has(!notify.is_null())?;
        let mut devices = device::list(count, devices, &[DeviceType::Gpu, DeviceType::Cpu], "platform")?;
        ensure!(!devices.is_empty(), CL_INVALID_VALUE, "no device is given");
        devices.dedup();
        devices.truncate(2);
        clsan_runtime::sycl::note_opencl_context();
        Ok(Context::new(api.call(), devices, properties))
    }

    fn clCreateContextFromType(
        api, properties: In<isize>, wanted: cl_device_type, notify: *const c_void, data: UserData,
    ) -> Arc<Context> {
        let properties = read_properties(properties)?;
        data.check_has(!notify.is_null())?;
        clsan_runtime::sycl::note_opencl_context();
        Ok(Context::new(api.call(), vec![device::of_type(wanted)?], properties))
    }

    fn clRetainContext(_, context: Id<Context>) {
        context.retain()
    }

    fn clReleaseContext(_, context: Id<Context>) {
        drop(context.release()?);
        callbacks::wait_briefly();
        Ok(())
    }

    fn clSetContextDestructorCallback(
        _, id: Id<Context>, notify: Option<extern "C" fn(Id<Context>, UserData)>, data: UserData,
    ) {
        let context = id.get()?;
        let notify = notify.ok_or_else(|| error!(CL_INVALID_VALUE, "`pfn_notify` is null"))?;
        context.destructors.add(move || notify(id, data));
        Ok(())
    }
}
