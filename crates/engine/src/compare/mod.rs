//! The parts of `--compare`: a copy of a launch's input, its run on a vendor's device, and the comparison of results.
//!
//! Both sides start from the same bytes, and the program keeps clsan's result, so a difference does not cascade.

mod device;
mod elements;
mod input;
mod output;
mod tolerance;

use clsan_diagnostic::Kind;
use clsan_diagnostic::problem::difference::Unspecified;
use clsan_vendor::VendorError;
pub use device::run as run_on_device;
pub use input::{Input, InputRecorder, Memory};
pub use output::{Output, outputs};
pub use tolerance::{Envelope, PERTURBED_RUNS, Tolerance};

/// Why a launch, or one of its outputs, was not compared. Each completes "was not compared: ".
#[derive(Clone, Debug, thiserror::Error)]
pub enum NotCompared {
    #[error("it has a finding of kind `{0}`, so the device might crash, hang or give any result")]
    Finding(Kind),
    #[error("it depends on {}", cause(*.0))]
    Unspecified(Unspecified),
    #[error("it depends on the size of sub-groups, which the device chooses")]
    SubGroups,
    #[error("it relies on lockstep")]
    Lockstep,
    #[error("it may wait for another work-item, which a device need not run meanwhile")]
    Spins,
    #[error("it prints, and the device would print again")]
    Prints,
    #[error("it uses program-scope variables, which cannot be set on the device")]
    Variables,
    #[error("it is an ESIMD kernel")]
    Esimd,
    #[error("it has a pointer that cannot be moved to the device")]
    Pointer,
    #[error("an image shares its memory with another argument")]
    SharedImage,
    #[error("it has an image in sRGB or with packed channels")]
    ImageFormat,
    #[error("with other rounding it does not finish")]
    Unstable,
    #[error("its program came from SPIR-V, which the device does not take")]
    Spirv,
    #[error("its program came from a binary that lacks the source")]
    NoSource,
    #[error("there is no memory for a copy of its input")]
    OutOfMemory,
    #[error("it failed while it ran on the device, which may now refuse later launches too: {0}")]
    Fault(String),
    #[error("on the device, {0}")]
    Device(String),
}

fn cause(cause: Unspecified) -> &'static str {
    match cause {
        Unspecified::AtomicOrder => "the order of atomics",
        Unspecified::Address => "the value of an address",
        Unspecified::Clock => "the clock",
    }
}

impl From<VendorError> for NotCompared {
    fn from(error: VendorError) -> Self {
        Self::Device(error.to_string())
    }
}
