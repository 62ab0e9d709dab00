//! What depends on the processor alone. Each processor's file defines the same names.

#[cfg_attr(target_arch = "aarch64", path = "aarch64.rs")]
#[cfg_attr(target_arch = "x86_64", path = "x86_64.rs")]
mod host;

pub use host::*;

/// The registers that a stack walk needs.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Registers {
    /// An address inside the instruction at which the frame is stopped.
    pub pc: usize,
    pub sp: usize,
    pub fp: usize,
    /// The link register, or 0 if the processor has none or its value is unknown.
    pub link: usize,
}

/// Until it is dropped, the thread rounds to nearest, keeps denormals and does not trap. Kernels need this mode, and
/// the program may have set another, as `-ffast-math` does.
pub struct StandardFloats(FloatMode);

impl StandardFloats {
    pub fn enter() -> Self {
        Self(swap_float_mode(STANDARD_FLOAT_MODE))
    }
}

impl Drop for StandardFloats {
    fn drop(&mut self) {
        swap_float_mode(self.0);
    }
}
