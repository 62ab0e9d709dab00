//! The handles that are not objects: those of the one driver and its one device.

use clsan_diagnostic::Kind;

use crate::level_zero::error::Result;

/// Only their addresses matter.
static STATIC_HANDLES: [usize; 2] = [0; 2];

macro_rules! static_handle {
    ($name:ident, $index:literal, $noun:literal) => {
        #[repr(transparent)]
        #[derive(Clone, Copy, PartialEq, Eq)]
        pub struct $name(usize);

        impl $name {
            pub const NULL: Self = Self(0);

            pub fn ours() -> Self {
                Self(&raw const STATIC_HANDLES[$index] as usize)
            }

            pub fn check(self) -> Result {
                ensure!(self != Self::NULL, INVALID_NULL_HANDLE, "the {} is null", $noun);
                if self != Self::ours() {
                    let error = error!(INVALID_ARGUMENT, "a value that is no {} is given for one", $noun);
                    return Err(error.kind(Kind::InvalidHandle));
                }
                Ok(())
            }
        }
    };
}

static_handle!(DriverId, 0, "driver");
static_handle!(DeviceId, 1, "device");
