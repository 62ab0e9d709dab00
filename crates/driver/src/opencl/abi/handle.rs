//! The handles that are not objects: those of the platform and its devices.

use std::sync::LazyLock;

use clsan_diagnostic::Kind;
use clsan_runtime::objects::DeviceType;

use crate::opencl::dispatch;
use crate::opencl::error::Result;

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
