//! Handles as the program passes them.

use std::marker::PhantomData;
use std::sync::{Arc, LazyLock};

use clsan_diagnostic::Kind;
use clsan_diagnostic::problem::host::{ObjectKind, PointerClass, Subject};
use clsan_runtime::findings::detail;
use clsan_runtime::handles::{self, Invalid, Object};
use clsan_runtime::memory::classify_pointer;
use clsan_runtime::objects::DeviceType;

use crate::opencl::dispatch;
use crate::opencl::error::{Error, Result};

/// An unchecked handle to a `T`, as the program passes it.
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

    /// The handle of an object that the program reaches through another one. See [`handles::expose`].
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

pub fn describe_non_handle(pointer: Option<PointerClass>) -> &'static str {
    pointer.map_or("a value that is no handle", PointerClass::a_noun)
}

fn invalid(kind: ObjectKind, address: usize, why: Invalid, verb: &str) -> Error {
    let wanted = kind.a_noun();
    let reason = match why {
        Invalid::Unknown if address == 0 => format!("the {} is null", kind.noun()),
        Invalid::Unknown => {
            format!("{} is given where {wanted} is needed", describe_non_handle(classify_pointer(address)))
        }
        Invalid::WrongKind(record) => format!("{} is given where {wanted} is needed", record.kind.a_noun()),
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
        // Every driver refuses null, but most crash on a stale or wild handle.
        Invalid::Unknown if address == 0 => error,
        Invalid::Unknown => error.kind(Kind::InvalidHandle),
        Invalid::WrongKind(record) | Invalid::Released(record) => {
            let released = record.released.filter(|_| record.references == 0).map(detail);
            error.kind(Kind::InvalidHandle).about(Subject::Object { created: detail(record.created.stack), released })
        }
    }
}

/// The platform and the two devices. Like all handles they start with the dispatch table.
static STATIC_HANDLES: LazyLock<[usize; 3]> = LazyLock::new(|| [dispatch::address(); 3]);

fn fixed(index: usize) -> usize {
    &raw const STATIC_HANDLES[index] as usize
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

    pub fn of(device: DeviceType) -> Self {
        Self(fixed(1 + device as usize))
    }

    pub fn get(self) -> Result<DeviceType> {
        ensure!(self != Self::NULL, CL_INVALID_DEVICE, "the device is null");
        let device = [DeviceType::Gpu, DeviceType::Cpu].into_iter().find(|&device| Self::of(device) == self);
        device.ok_or_else(|| {
            error!(CL_INVALID_DEVICE, "a value that is no device is given for one").kind(Kind::InvalidHandle)
        })
    }

    /// Checks that this is one of `devices`. `owner` names the object that has them.
    pub fn among(self, devices: &[DeviceType], owner: &str) -> Result<DeviceType> {
        let device = self.get()?;
        ensure!(devices.contains(&device), CL_INVALID_DEVICE, "the device is not one of the {owner}'s");
        Ok(device)
    }
}
