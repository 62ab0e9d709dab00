//! Handles as the program passes them.

use std::marker::PhantomData;
use std::sync::{Arc, LazyLock};

use clsan_diagnostic::Kind;
use clsan_runtime::handles::{
    Invalid, Object, ObjectKind, {self},
};
use clsan_runtime::memory::describe_address;
use clsan_runtime::objects::Device;

use crate::opencl::dispatch;
use crate::opencl::error::{Error, Result};

/// What claims to be the handle of a `T`.
#[repr(transparent)]
pub struct Id<T>(usize, PhantomData<fn() -> T>);

impl<T> Clone for Id<T> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T> Copy for Id<T> {}

impl<T: Object> Id<T> {
    pub fn at(address: usize) -> Self {
        Self(address, PhantomData)
    }

    pub fn of(object: &T) -> Self {
        Self::at(object.handle().address())
    }

    /// For an object that the program gets from another one.
    pub fn exposed(object: Option<&Arc<T>>) -> Self {
        Self::at(object.map_or(0, handles::expose))
    }

    pub fn address(self) -> usize {
        self.0
    }

    pub fn is_null(self) -> bool {
        self.0 == 0
    }

    pub fn get(self) -> Result<Arc<T>> {
        handles::lookup(self.0).map_err(|why| invalid(T::KIND, self.0, why, "used"))
    }

    pub fn retain(self) -> Result {
        handles::retain::<T>(self.0).map_err(|why| invalid(T::KIND, self.0, why, "retained"))
    }

    /// Returns the object if this was the program's last reference.
    pub fn release(self) -> Result<Option<Arc<T>>> {
        handles::release(self.0).map_err(|why| invalid(T::KIND, self.0, why, "released again"))
    }
}

fn invalid(kind: ObjectKind, address: usize, why: Invalid, verb: &str) -> Error {
    let wanted = kind.a_noun();
    let reason = match why {
        Invalid::Unknown if address == 0 => format!("the {} is null", kind.noun()),
        Invalid::Unknown => {
            format!(
                "{} is given where {wanted} is needed",
                describe_address(address).unwrap_or("a value that is no handle")
            )
        }
        Invalid::WrongKind(life) => format!("{} is given where {wanted} is needed", life.kind.a_noun()),
        Invalid::Released(_) => format!("{wanted} is {verb} after its last reference was released"),
    };
    let error = match kind {
        ObjectKind::Context => error!(CL_INVALID_CONTEXT, "{reason}"),
        ObjectKind::Queue => error!(CL_INVALID_COMMAND_QUEUE, "{reason}"),
        ObjectKind::Memory => error!(CL_INVALID_MEM_OBJECT, "{reason}"),
        ObjectKind::Sampler => error!(CL_INVALID_SAMPLER, "{reason}"),
        ObjectKind::Program => error!(CL_INVALID_PROGRAM, "{reason}"),
        ObjectKind::Kernel => error!(CL_INVALID_KERNEL, "{reason}"),
        ObjectKind::Event => error!(CL_INVALID_EVENT, "{reason}"),
    };
    match why {
        // Every driver refuses null, but a stale or wild handle crashes most.
        Invalid::Unknown if address == 0 => error,
        Invalid::Unknown => error.kind(Kind::InvalidHandle),
        Invalid::WrongKind(life) | Invalid::Released(life) => error.kind(Kind::InvalidHandle).with(move |diagnostic| {
            let diagnostic = match life.released.filter(|_| life.references == 0) {
                Some(released) => diagnostic.related("released here", released.site()),
                None => diagnostic,
            };
            diagnostic.related("created here", life.created.site())
        }),
    }
}

/// The platform and the two devices. Like all handles they start with the dispatch table.
static FIXED: LazyLock<[usize; 3]> = LazyLock::new(|| [dispatch::address(); 3]);

fn fixed(index: usize) -> usize {
    &raw const FIXED[index] as usize
}

#[repr(transparent)]
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct PlatformId(usize);

impl PlatformId {
    pub fn ours() -> Self {
        Self(fixed(0))
    }

    pub fn at(address: usize) -> Self {
        Self(address)
    }

    /// Null stands for the default platform.
    pub fn check(self) -> Result {
        ensure!(self.0 == 0 || self == Self::ours(), CL_INVALID_PLATFORM, "{:#x} is not a platform", self.0);
        Ok(())
    }
}

#[repr(transparent)]
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct DeviceId(usize);

impl DeviceId {
    pub const NULL: Self = Self(0);

    pub fn of(device: Device) -> Self {
        Self(fixed(1 + device as usize))
    }

    pub fn get(self) -> Result<Device> {
        ensure!(self != Self::NULL, CL_INVALID_DEVICE, "the device is null");
        let device = [Device::Gpu, Device::Cpu].into_iter().find(|&device| Self::of(device) == self);
        device.ok_or_else(|| {
            error!(CL_INVALID_DEVICE, "a value that is no device is given for one").kind(Kind::InvalidHandle)
        })
    }

    /// `owner` names what has the devices.
    pub fn among(self, devices: &[Device], owner: &str) -> Result<Device> {
        let device = self.get()?;
        ensure!(devices.contains(&device), CL_INVALID_DEVICE, "the device is not one of the {owner}'s");
        Ok(device)
    }
}
