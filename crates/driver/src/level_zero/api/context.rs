//! Contexts.

use std::sync::{Arc, OnceLock};

use clsan_diagnostic::problem::host::ObjectKind;
use clsan_runtime::handles;
use clsan_runtime::objects::{self as runtime, DeviceType, Memory, block};

use super::{device, image, memory};
use crate::level_zero::abi::{Api, Descriptor, DeviceId, DriverId, Id, In, check_flags, status};
use crate::level_zero::error::Result;
use crate::level_zero::objects::Context;
use crate::level_zero::sys::ContextDesc;

fn new_context(api: &Api) -> Arc<Context> {
    let inner = handles::disown(runtime::Context::new(api.call(), vec![DeviceType::Gpu], Vec::new()));
    handles::create(api.call(), |handle| Context { handle, inner })
}

fn create(api: &Api, driver: DriverId, descriptor: Descriptor<ContextDesc>) -> Result<Arc<Context>> {
    driver.check()?;
    check_flags("flags", descriptor.get(api)?.flags, 1)?;
    Ok(new_context(api))
}

/// The context of a call that names both a context and a device.
pub fn with_device(context: Id<Context>, device: DeviceId) -> Result<Arc<Context>> {
    let context = context.get()?;
    device.check().map(|()| context)
}

/// The driver owns this context, so it is no leak and cannot be destroyed.
pub extern "C" fn zeDriverGetDefaultContext(driver: DriverId) -> usize {
    static DEFAULT: OnceLock<Arc<Context>> = OnceLock::new();
    let mut address = 0;
    status("zeDriverGetDefaultContext", |api| {
        driver.check()?;
        address = handles::expose(DEFAULT.get_or_init(|| handles::disown(new_context(api))));
        Ok(())
    });
    address
}

pub extern "C" fn zerGetDefaultContext() -> usize {
    zeDriverGetDefaultContext(DriverId::ours())
}

/// It holds for the whole block.
fn set_residency(
    api: &Api,
    context: Id<Context>,
    device: DeviceId,
    address: usize,
    size: usize,
    is_resident: bool,
) -> Result {
    with_device(context, device)?;
    memory::bytes(api, "ptr", address, size)?.resolve(api.call());
    block::find(address).inspect(|block| block.make_resident(is_resident));
    Ok(())
}

fn check_image(context: Id<Context>, device: DeviceId, image: Id<Memory>) -> Result {
    with_device(context, device)?.check_same(&image::get(image)?.0.context, ObjectKind::Memory)
}

entry_points! {
    fn zeContextCreate(api, driver: DriverId, descriptor: Descriptor<ContextDesc>) -> Arc<Context> {
        create(api, driver, descriptor)
    }

    fn zeContextCreateEx(
        api, driver: DriverId, descriptor: Descriptor<ContextDesc>, count: u32, devices: In<DeviceId>,
    ) -> Arc<Context> {
        device::check_list(count, devices)?;
        create(api, driver, descriptor)
    }

    fn zeContextDestroy(_, context: Id<Context>) {
        context.release().map(drop)
    }

    fn zeContextGetStatus(_, context: Id<Context>) {
        context.get().map(drop)
    }

    /// It makes finished writes visible, which they always are here, and waits for nothing.
    fn zeContextSystemBarrier(_, context: Id<Context>, device: DeviceId) {
        with_device(context, device).map(drop)
    }

    fn zeContextMakeMemoryResident(api, context: Id<Context>, device: DeviceId, address: usize, size: usize) {
        set_residency(api, context, device, address, size, true)
    }

    fn zeContextEvictMemory(api, context: Id<Context>, device: DeviceId, address: usize, size: usize) {
        set_residency(api, context, device, address, size, false)
    }

    fn zeContextMakeImageResident(_, context: Id<Context>, device: DeviceId, image: Id<Memory>) {
        check_image(context, device, image)
    }

    fn zeContextEvictImage(_, context: Id<Context>, device: DeviceId, image: Id<Memory>) {
        check_image(context, device, image)
    }
}
